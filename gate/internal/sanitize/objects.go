package sanitize

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"regexp"
	"strings"
)

// argumentReference is how an analysis refers to one of its arguments.
var argumentReference = regexp.MustCompile(`\{\{\s*args\.([^\s}]+)\s*\}\}`)

// AddObject remembers the secret values in a Kubernetes object, or a list of them, given as JSON.
// Those are all the values of a Secret, and whatever has a secret name in any other object.
func (s *Secrets) AddObject(raw []byte) {
	var object struct {
		Kind     string
		Metadata struct{ Name string }
		// A PodTemplate and a ControllerRevision have no spec.
		Spec, Template, Data any
		StringData           map[string]any
		Items                []json.RawMessage
	}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	_ = decoder.Decode(&object) // whoever uses the object reports that it is malformed
	for _, item := range object.Items {
		s.AddObject(item)
	}
	data, _ := object.Data.(map[string]any)
	switch object.Kind {
	case "CustomResourceDefinition": // it describes fields, and holds no values
	case "Secret":
		s.Keep(object.Metadata.Name)
		s.addSecretData(data, object.StringData)
	case "ConfigMap":
		s.Keep(object.Metadata.Name)
		s.addConfigMapData(data)
	default:
		s.addSpec([]any{object.Spec, object.Template, object.Data})
	}
}

// asText returns a string or a number as text. kubectl refuses a secret that is an unquoted number, and prints it in the error.
func asText(value any) string {
	if number, isNumber := value.(json.Number); isNumber {
		return number.String()
	}
	text, _ := value.(string)
	return text
}

func (s *Secrets) addSecretData(encoded, plain map[string]any) {
	for _, value := range encoded {
		text := asText(value)
		s.Add(text)
		if decoded, err := base64.StdEncoding.DecodeString(text); err == nil {
			s.Add(string(decoded))
			s.AddWithin(string(decoded))
		}
	}
	for _, value := range plain {
		text := asText(value)
		s.Add(text)
		s.AddWithin(text)
	}
}

func (s *Secrets) addConfigMapData(data map[string]any) {
	for key, value := range data {
		text := asText(value)
		s.AddField(key, text)
		s.AddWithin(text)
		isFileName := strings.Contains(key, ".") // auth.yaml is not secret as a whole
		if !isFileName {
			s.AddNamed(key, text)
		}
	}
}

// addSpec looks through a whole spec, whatever the kind: env variables, arguments
// and headers also stand in probes, hooks, Jobs and plugins' settings.
func (s *Secrets) addSpec(spec any) {
	search := specSearch{secrets: s, named: map[string][]string{}}
	search.walk("", spec)
	for name, values := range search.named {
		if !IsSecretName(name) {
			continue
		}
		for _, value := range values {
			s.Add(value)
			// An argument that a secret header is made of is secret, whatever its own name.
			for _, reference := range argumentReference.FindAllStringSubmatch(value, -1) {
				for _, given := range search.named[reference[1]] {
					s.Add(given)
				}
			}
		}
	}
}

type specSearch struct {
	secrets *Secrets
	// named holds the values of the env variables, arguments and headers, by name.
	named map[string][]string
}

func (s specSearch) walk(field string, value any) {
	switch value := value.(type) {
	case string:
		s.secrets.AddField(field, value)
		s.secrets.AddWithin(value)
		// These name what the reports speak of: containers, metrics, Secrets and Services.
		if field == "name" || field == "image" || field == "secretName" || strings.HasSuffix(field, "Service") {
			s.secrets.Keep(value)
		}
	case []any:
		var words []string
		for _, element := range value {
			s.walk(field, element)
			if word, ok := element.(string); ok {
				words = append(words, word)
			}
		}
		s.secrets.AddWithin(strings.Join(words, " ")) // in a command, a flag and its value are two elements
	case map[string]any:
		for key, inner := range value {
			s.walk(key, inner)
		}
		text := asText(value["value"])
		for _, key := range []string{"name", "key"} {
			if name, ok := value[key].(string); ok && text != "" {
				s.named[name] = append(s.named[name], text)
			}
		}
	}
}
