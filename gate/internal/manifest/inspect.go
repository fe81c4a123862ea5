package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	yaml "go.yaml.in/yaml/v2" // the parser under kubectl's decoder
)

// spareExpansion is how many bytes aliases may add, over all the input, beyond doubling it.
// The library's own check counts only nodes, and one document at a time.
const spareExpansion = 4 << 20

var (
	errAliasBomb  = errors.New("its aliases expand to too much")
	errTwoObjects = errors.New("two objects are in one document; is a --- missing?")
)

// inspect parses a document as YAML, for the faults that kubectl's decoder lets through or does not locate.
func (r *reader) inspect(d document) (hasKind bool, err error) {
	r.expansionLeft = min(r.expansionLeft, spareExpansion) + 2*len(d.text)
	var first, second inspected
	in := yaml.NewDecoder(bytes.NewReader(d.text))
	if err = in.Decode(&first); err == nil {
		if err = in.Decode(&second); !errors.Is(err, io.EOF) {
			return false, d.errorAt(0, errTwoObjects.Error())
		}
	}
	switch {
	case !errors.Is(err, io.EOF):
		return false, d.locate(strings.TrimPrefix(err.Error(), "yaml: "))
	case first.kinds > 1:
		return false, d.errorAt(0, errTwoObjects.Error())
	case !r.affords(first.value):
		return false, errAliasBomb
	}
	_, isMapping := first.value.(map[any]any)
	return first.kinds > 0 || !isMapping && bytes.Contains(d.text, []byte("kind")), nil
}

// inspected counts a document's kinds: with no --- between two objects, the
// second would silently replace the first, and a workload would go ungated.
type inspected struct {
	value any
	kinds kindCounter
}

func (i *inspected) UnmarshalYAML(decode func(any) error) error {
	var fields struct{ Kind kindCounter }
	_ = decode(&fields) // a document that is no mapping has no kind
	i.kinds = fields.Kind
	return decode(&i.value)
}

type kindCounter int

func (n *kindCounter) UnmarshalYAML(func(any) error) error {
	*n++
	return nil
}

// affords charges for the size of a value with its aliases expanded, and reports whether any allowance is left.
func (r *reader) affords(value any) bool {
	r.expansionLeft -= 2
	switch value := value.(type) {
	case string:
		r.expansionLeft -= len(value)
	case []any:
		for _, element := range value {
			r.affords(element)
		}
	case map[any]any:
		for key, field := range value {
			r.affords(key)
			r.affords(field)
		}
	}
	return r.expansionLeft >= 0
}

// locate gives the library's error its line in the file, and takes out any value that it quotes.
func (d document) locate(message string) error {
	var line int
	if _, err := fmt.Sscanf(message, "line %d:", &line); err == nil {
		_, problem, _ := strings.Cut(message, ": ")
		return fmt.Errorf("line %d: %s%s", d.line+line-1, problem, d.pastingHint())
	}
	switch {
	case strings.Contains(message, "excessive aliasing"), strings.HasSuffix(message, "contains itself"):
		return errAliasBomb
	case strings.HasPrefix(message, "unknown anchor '"):
		return d.errorAt(bytes.Index(d.text, []byte("*"+strings.Split(message, "'")[1])), "a value begins with *, and is no known alias; put it in quotes")
	case strings.HasPrefix(message, "invalid map key"):
		return d.errorAt(bytes.Index(d.text, []byte("{{")), "a mapping is used as a key")
	case strings.HasPrefix(message, "cannot decode"):
		return d.errorAt(bytes.Index(d.text, []byte("!!")), "a value does not fit its !! tag")
	case strings.Contains(message, "UTF-8"), strings.Contains(message, "control characters"):
		return d.errorAt(bytes.IndexFunc(d.text, func(r rune) bool { return r == '\ufffd' || r < ' ' && !strings.ContainsRune("\t\r\n", r) }), message)
	}
	return d.errorAt(0, message+d.pastingHint())
}

// pastingHint names what an editor or a web page may have left in a document that is no valid YAML.
func (d document) pastingHint() string {
	switch {
	case bytes.HasPrefix(d.text, []byte("```")) || bytes.Contains(d.text, []byte("\n```")):
		return "; the document has the ``` of a Markdown block"
	case bytes.Contains(d.text, []byte("\n\t")):
		return "; the document is indented with tabs, which YAML does not allow"
	case bytes.Contains(d.text, []byte("\u00a0")):
		return "; the document has a no-break space, which YAML does not take for a space"
	}
	return ""
}
