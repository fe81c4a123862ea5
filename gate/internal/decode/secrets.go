package decode

import (
	"encoding/json"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
)

// learnSecrets finds the secret values in an object's spec, so that a message or a log
// that echoes one can be masked. It looks through the whole spec, whatever the kind:
// env variables, arguments and headers also stand in probes, hooks, Jobs and plugins' settings.
func (d *Decoder) learnSecrets(raw []byte) {
	var object struct{ Spec, Template, Data any } // a PodTemplate and a ControllerRevision have no spec
	_ = json.Unmarshal(raw, &object)              // the caller reports an object that is no JSON
	search := secretSearch{secrets: d.secrets, named: map[string][]string{}}
	search.walk("", []any{object.Spec, object.Template, object.Data})
	for name, values := range search.named {
		if !sanitize.IsSecretName(name) {
			continue
		}
		for _, value := range values {
			d.secrets.Add(value)
			// An argument that a secret header is made of is secret, whatever its own name.
			for _, reference := range argument.FindAllStringSubmatch(value, -1) {
				for _, given := range search.named[reference[1]] {
					d.secrets.Add(given)
				}
			}
		}
	}
}

type secretSearch struct {
	secrets *sanitize.Secrets
	// named holds the values of the env variables, arguments and headers, by name.
	named map[string][]string
}

func (s secretSearch) walk(field string, value any) {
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
		text, _ := value["value"].(string)
		for _, key := range []string{"name", "key"} {
			if name, ok := value[key].(string); ok && text != "" {
				s.named[name] = append(s.named[name], text)
			}
		}
	}
}
