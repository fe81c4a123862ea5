package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	yaml "go.yaml.in/yaml/v2" // YAML 1.1, as kubectl reads it: yes is true, and 0644 is octal
)

// spareNodes is how many nodes aliases may add beyond one for each byte of input.
// The library's own check applies to one document at a time.
const spareNodes = 1 << 20

var (
	bom          = []byte("\ufeff")
	errAliasBomb = errors.New("its aliases expand to too much")
	errTwoKinds  = errors.New("a document has kind twice; is a --- missing?")
	errNotJSON   = errors.New("not JSON")
)

func (r *reader) parse(name string, text []byte) error {
	r.nodesLeft += len(text)
	// Files joined by cat keep their byte order marks.
	text = bytes.ReplaceAll(text, append([]byte("\n"), bom...), []byte("\n"))
	documents, jsonErr := parseJSON(text)
	if jsonErr == nil {
		for _, document := range documents {
			if err := r.add(name, document); err != nil {
				return err
			}
		}
		return nil
	}
	in := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var d yamlDocument
		err := in.Decode(&d)
		document := d.value
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && strings.EqualFold(name[max(len(name)-5, 0):], ".json") && !errors.Is(jsonErr, errNotJSON):
			return jsonErr
		case err != nil:
			return locate(err, text)
		}
		if document, err = r.asJSON(document); err == nil {
			err = r.add(name, document)
		}
		if err != nil {
			return err
		}
	}
}

// yamlDocument notices two objects with no --- between them. The second would
// silently replace the first, and a Rollout would go ungated.
type yamlDocument struct{ value any }

func (d *yamlDocument) UnmarshalYAML(decode func(any) error) error {
	var kinds struct{ Kind kindCounter }
	if _ = decode(&kinds); kinds.Kind > 1 { // a document that is no mapping has no kind
		return errTwoKinds
	}
	return decode(&d.value)
}

type kindCounter int

func (n *kindCounter) UnmarshalYAML(func(any) error) error {
	*n++
	return nil
}

// parseJSON reads a stream of JSON values, which YAML cannot when there are several.
func parseJSON(text []byte) ([]any, error) {
	if start := bytes.TrimSpace(text); len(start) == 0 || start[0] != '{' && start[0] != '[' {
		return nil, errNotJSON
	}
	var documents []any
	for in := json.NewDecoder(bytes.NewReader(text)); ; {
		var document any
		if err := in.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			offset := len(text)
			if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
				offset = min(int(syntax.Offset), offset)
			}
			return nil, fmt.Errorf("line %d: %w", lineAt(text, offset), err)
		}
		documents = append(documents, document)
	}
}

func lineAt(text []byte, offset int) int { return 1 + bytes.Count(text[:offset], []byte("\n")) }

// locate gives a YAML error the line that the library leaves out of some.
func locate(err error, text []byte) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	offset := 0
	switch {
	case strings.Contains(message, "excessive aliasing"):
		return errAliasBomb
	case errors.Is(err, errTwoKinds), strings.HasPrefix(message, "line "):
		return errors.New(message)
	case strings.HasPrefix(message, "unknown anchor '"):
		// The library would print the name, which may be a password that begins with *.
		offset = bytes.Index(text, []byte("*"+strings.Split(message, "'")[1]))
		message = "a value begins with *, and is no known alias; put it in quotes"
	case strings.HasPrefix(message, "invalid map key"):
		// The library would print the key, which may hold values.
		message, offset = "a mapping is used as a key; is this a template that has not been rendered?", bytes.Index(text, []byte("{{"))
	case strings.Contains(message, "UTF-8"), strings.Contains(message, "control characters"):
		offset = bytes.IndexFunc(text, func(r rune) bool { return r == '\ufffd' || r < ' ' && !strings.ContainsRune("\t\r\n", r) })
	}
	return fmt.Errorf("line %d: %s", lineAt(text, max(offset, 0)), message)
}

// asJSON converts YAML values to those that encoding/json gives.
func (r *reader) asJSON(value any) (any, error) {
	if r.nodesLeft--; r.nodesLeft < 0 {
		return nil, errAliasBomb
	}
	var err error
	switch value := value.(type) {
	case map[any]any:
		fields := make(map[string]any, len(value))
		for key, field := range value {
			if fields[fmt.Sprint(key)], err = r.asJSON(field); err != nil {
				return nil, err
			}
		}
		return fields, nil
	case []any:
		for i := range value {
			if value[i], err = r.asJSON(value[i]); err != nil {
				return nil, err
			}
		}
	case int:
		return float64(value), nil
	case int64:
		return float64(value), nil
	case uint64:
		return float64(value), nil
	}
	return value, nil
}
