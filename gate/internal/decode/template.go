package decode

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"maps"
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/OWNER/rollout-gate/gate/internal/expect"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

type namedValue struct {
	Name  string
	Value scalar
}

type keyRef struct{ Name, Key string }

type container struct {
	Name, Image   string
	Command, Args []string
	Env           []struct {
		namedValue
		ValueFrom struct{ SecretKeyRef, ConfigMapKeyRef keyRef }
	}
	EnvFrom        []struct{ SecretRef, ConfigMapRef keyRef }
	Resources      struct{ Limits struct{ Memory scalar } }
	ReadinessProbe *probe
	StartupProbe   *probe
}

type podSpec struct {
	NodeSelector               map[string]scalar
	Containers, InitContainers []container
	Volumes                    []struct {
		Name      string
		ConfigMap keyRef
		Secret    struct{ SecretName string }
	}
}

// podTemplate keeps its JSON, for the digest and for comparing with a manifest.
type podTemplate struct {
	raw    []byte
	fields struct {
		Metadata struct{ Annotations map[string]string }
		Spec     podSpec
	}
}

func (t *podTemplate) UnmarshalJSON(raw []byte) error {
	t.raw = append([]byte(nil), raw...)
	return json.Unmarshal(raw, &t.fields)
}

// comparedTemplate decodes the template that an update is made from, and compares it with
// the user's manifest. holder is the metadata of the object that has the template.
func (d *Decoder) comparedTemplate(w podTemplate, holder metadata, target model.Ref, schema expect.SchemaFunc) model.Template {
	t, want := d.template(w), d.manifestOf(target).template.Decode()
	var live map[string]any
	_ = json.Unmarshal(w.raw, &live) // decoded once already; no template counts as an empty one
	if want != nil {
		c := want.Compare(live, schema, holder.fieldOwners(managedField.templateFields))
		t.Unmet, t.Pruned, t.Altered, t.Extras = c.Unmet, c.Pruned, c.Altered, want.Extras(live)
		if len(t.Altered) > 0 {
			t.AppliedBy = holder.applierOf(want, schema)
		}
	}
	t.Digest = d.digest(target.Kind, live)
	t.Stamps = d.removeStamps(live, holder)
	if len(t.Stamps) > 0 {
		t.Unstamped = d.digest(target.Kind, live)
	}
	return t
}

// TemplateDigest returns the digest that a workload of that kind has once it holds the template.
func (d *Decoder) TemplateDigest(kind model.Kind, template map[string]any) string {
	var copied map[string]any
	encoded, _ := json.Marshal(template) // it was decoded from JSON
	_ = json.Unmarshal(encoded, &copied)
	return d.digest(kind, copied)
}

// digest returns the mark of a whole template. It changes the template, so that
// two have the same digest if the kind's controller takes them for the same.
func (d *Decoder) digest(kind model.Kind, template map[string]any) string {
	if comparesByValue(kind) {
		unstructured.RemoveNestedField(template, "metadata", "labels", DeploymentHashLabel)
		expect.RespellQuantities(template)
	}
	dropEmpty(template)
	canonical, _ := json.Marshal(template) // it was decoded from JSON
	return d.mark(string(canonical))
}

// dropEmpty removes the nulls and empty objects that the controller adds when
// it writes a Rollout back, and reports whether nothing is left.
func dropEmpty(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		maps.DeleteFunc(value, func(_ string, field any) bool { return dropEmpty(field) })
		return len(value) == 0
	case []any:
		for _, entry := range value {
			dropEmpty(entry)
		}
		return len(value) == 0
	}
	return value == nil
}

// template keeps the containers, and a digest (a mark) of each field that releases
// change and that neither defaulting nor the controller alters on the way into a
// ReplicaSet. Comparing marks then shows which template a ReplicaSet was made from.
func (d *Decoder) template(w podTemplate) model.Template {
	t := model.Template{Annotations: d.expectedAnnotations(w.fields.Metadata.Annotations)}
	mark := func(parts ...string) { t.Marks = append(t.Marks, d.mark(parts...)) }
	spec := w.fields.Spec
	for i, c := range append(spec.Containers, spec.InitContainers...) {
		t.Containers = append(t.Containers, model.Container{Name: c.Name, Image: c.Image, Init: i >= len(spec.Containers)})
		// Admission policies may swap the registry or add a digest.
		name, digest, pinned := strings.Cut(path.Base(c.Image), "@")
		mark(c.Name, name, strings.Join(c.Command, "\x00"), strings.Join(c.Args, "\x00"))
		if pinned {
			mark(c.Name, digest)
		}
		for _, env := range c.Env {
			secret, configMap := env.ValueFrom.SecretKeyRef, env.ValueFrom.ConfigMapKeyRef
			mark(c.Name, env.Name, string(env.Value), secret.Name, secret.Key, configMap.Name, configMap.Key)
		}
		for _, from := range c.EnvFrom {
			mark(c.Name, from.SecretRef.Name, from.ConfigMapRef.Name)
		}
	}
	for _, v := range spec.Volumes {
		mark(v.Name, v.ConfigMap.Name, v.Secret.SecretName)
	}
	for key, value := range w.fields.Metadata.Annotations {
		t.AnnotationMarks = append(t.AnnotationMarks, d.mark(key, value))
	}
	return t
}

// mark returns a short keyed digest, which can be compared but not read.
func (d *Decoder) mark(parts ...string) string {
	mac := hmac.New(sha256.New, d.key)
	mac.Write([]byte(strings.Join(parts, "\x01")))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil)[:6])
}
