package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"
)

// parse reads a file one document at a time, so that its size does not matter.
func (r *reader) parse(name string, in io.Reader) error {
	for d, err := range split(in) {
		if err != nil {
			return err
		}
		if err := r.parseDocument(name, d); err != nil {
			return d.suspectTemplate(err)
		}
	}
	return nil
}

func (r *reader) parseDocument(name string, d document) error {
	// Aliases are expanded while decoding, so they are checked before.
	hasAliases := bytes.Contains(d.text, []byte("&")) && bytes.Contains(d.text, []byte("*")) && !json.Valid(d.text)
	if hasAliases {
		if _, err := r.inspect(d); err != nil {
			return err
		}
	}
	values, err := decode(d.text)
	if err != nil {
		return r.explain(name, d, err)
	}
	// Where a --- is missing, the decoder silently keeps one of the two objects. The word
	// "kind" then occurs less often in its output than in the text, and only then is a second look needed.
	if kind := []byte("kind"); !hasAliases && bytes.Count(bytes.Join(values, nil), kind) < bytes.Count(d.text, kind) {
		if _, err := r.inspect(d); err != nil {
			return err
		}
	}
	for _, raw := range values {
		for _, observe := range r.observers {
			observe(raw)
		}
		var value any
		if err := json.Unmarshal(raw, &value); err != nil {
			return fmt.Errorf("line %d: the document has a number that is too large", d.line)
		}
		if err := r.add(name, value); err != nil {
			return err
		}
	}
	return nil
}

// decode returns a document's values as JSON, read as kubectl reads them: in its YAML
// 1.1, yes is true and 0644 is octal. A line of JSON may hold several.
func decode(text []byte) (values [][]byte, err error) {
	var in io.Reader = bytes.NewReader(text)
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("[")) {
		in = io.MultiReader(strings.NewReader("{}"), in) // the decoder tries JSON only after a {
	}
	for decoder := kubeyaml.NewYAMLOrJSONDecoder(in, 4096); ; {
		var raw json.RawMessage
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return values, nil
		} else if err != nil {
			return nil, err
		}
		if len(raw) > 0 {
			values = append(values, raw)
		}
	}
}

// explain says where and why a document cannot be decoded. The decoder's own error may quote a secret value.
func (r *reader) explain(name string, d document, cause error) error {
	hasKind, err := r.inspect(d)
	syntax, triedJSON := errors.AsType[kubeyaml.JSONSyntaxError](cause)
	switch {
	case err != nil && triedJSON && strings.HasSuffix(strings.ToLower(name), ".json"):
		return d.errorAt(int(syntax.Offset)-1, syntax.Err.Error())
	case err == nil && hasKind:
		return d.errorAt(0, "kubectl cannot read this document: it has a key or a number that JSON does not allow, or a line that begins with ---")
	}
	return err // valid YAML that is no Kubernetes object is passed over
}

func (d document) errorAt(offset int, message string) error {
	before := d.text[:min(max(offset, 0), len(d.text))]
	return fmt.Errorf("line %d: %s", d.line+bytes.Count(before, []byte("\n")), message)
}
