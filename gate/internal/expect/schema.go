package expect

import (
	"maps"
	"slices"
	"strings"
)

// Schema is the part of an OpenAPI v3 schema that says which fields the API server keeps.
// A nil Schema keeps everything.
type Schema struct {
	Properties map[string]*Schema `json:"properties"`
	Items      *Schema            `json:"items"`
	// Either of these lets an object have fields that Properties does not list.
	AdditionalProperties any  `json:"additionalProperties"`
	PreservesUnknown     bool `json:"x-kubernetes-preserve-unknown-fields"`
	// The built-in types refer to each other by one of these.
	Ref   string    `json:"$ref"`
	AllOf []*Schema `json:"allOf"`
}

// SchemaFunc fetches a schema. That is a large download, so it is called only when needed.
type SchemaFunc func() (*Schema, error)

// Link replaces each reference below s with the named schema that it refers to.
func (s *Schema) Link(named map[string]*Schema) *Schema {
	switch {
	case s == nil:
		return nil
	case s.Ref != "":
		return named[s.Ref[strings.LastIndexByte(s.Ref, '/')+1:]]
	case len(s.AllOf) == 1 && len(s.Properties) == 0:
		return s.AllOf[0].Link(named)
	}
	for name, property := range s.Properties {
		s.Properties[name] = property.Link(named)
	}
	s.Items = s.Items.Link(named)
	return s
}

// Field returns the schema of a field, or nil if it is not known.
func (s *Schema) Field(name string) *Schema {
	if s == nil {
		return nil
	}
	return s.Properties[name]
}

// lacks reports whether the API server is certain to drop the field. An object
// that lists no fields at all may be one whose schema is not published.
func (s *Schema) lacks(name string) bool {
	_, listed := s.Properties[name]
	return !listed && len(s.Properties) > 0 && !s.PreservesUnknown && s.AdditionalProperties == nil
}

// prune returns a copy of value without the fields that the API server drops, and their paths.
func (s *Schema) prune(path string, value any) (kept any, dropped []string) {
	if s == nil {
		return value, nil
	}
	switch value := value.(type) {
	case map[string]any:
		fields := map[string]any{}
		for _, name := range slices.Sorted(maps.Keys(value)) {
			switch inner := join(path, name); {
			case value[name] == nil || neverExpected(path, name):
			case s.lacks(name):
				dropped = append(dropped, inner)
			default:
				field, paths := s.Field(name).prune(inner, value[name])
				fields[name], dropped = field, append(dropped, paths...)
			}
		}
		return fields, dropped
	case []any:
		entries := make([]any, len(value))
		for i := range value {
			entry, paths := s.Items.prune(entryPath(path, i, value[i]), value[i])
			entries[i], dropped = entry, append(dropped, paths...)
		}
		return entries, dropped
	}
	return value, nil
}
