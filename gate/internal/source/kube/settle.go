package kube

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/OWNER/rollout-gate/gate/internal/access"
	"github.com/OWNER/rollout-gate/gate/internal/decode"
	"github.com/OWNER/rollout-gate/gate/internal/fields"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// handBackTries allows for a controller that writes to the object in answer to the restore.
const handBackTries = 3

// settle does what is left once a pod template has been restored. It hands the restored fields back to whoever
// applies the object, and looks for the configuration that the pods need. written is the restore's answer, or nil.
func (c *Client) settle(
	ctx context.Context, holder access.Resource, ref model.ObjectRef, mark model.Restoration, written []byte,
) (*model.Settlement, error) {
	var object map[string]any
	err := ErrChanged
	for try := 0; try < handBackTries && errors.Is(err, ErrChanged); try++ {
		if try > 0 || written == nil {
			if written, err = c.listOne(ctx, holder, ref.Namespace, ref.Name); err != nil {
				return nil, err
			}
		}
		object = nil
		if err = kubejson.Unmarshal(written, &object); err != nil {
			return nil, err
		}
		object["apiVersion"] = ref.APIVersion // the items of a list have none
		err = c.setOwners(ctx, resourcePath(holder, ref.Namespace, ref.Name), object, fields.HandBack(object, mark))
	}
	if err != nil && !refusedForGood(err) {
		return nil, err
	}
	settled := &model.Settlement{HelmRelease: (&unstructured.Unstructured{Object: object}).GetAnnotations()["meta.helm.sh/release-name"]}
	if err != nil {
		settled.StillOwned = c.describe(err)
	}
	settled.Needs, err = c.LookForConfig(ctx, ref, object)
	return settled, err
}

// listOne lists an object by name, where a get would need one more right.
func (c *Client) listOne(ctx context.Context, resource access.Resource, namespace, name string) ([]byte, error) {
	var found []byte
	q := query{resource: resource, namespace: namespace, selector: access.ByName(name)}
	_, err := c.list(ctx, q.request(), func(_ decode.Head, raw []byte) error {
		found = slices.Clone(raw)
		return nil
	})
	if err == nil && found == nil {
		err = errors.New(resource.Kind + " " + name + " is gone")
	}
	return found, err
}

// LookForConfig says which of the ConfigMaps and Secrets that an object's pod template needs are not there.
func (c *Client) LookForConfig(ctx context.Context, ref model.ObjectRef, object map[string]any) (model.ConfigNeeds, error) {
	field, _, _ := unstructured.NestedFieldNoCopy(object, decode.TemplatePath(ref.Kind)...)
	template, _ := field.(map[string]any)
	needed := slices.DeleteFunc(decode.ConfigOf(template), func(config decode.ConfigRef) bool { return config.Optional })
	var refs []model.ObjectRef
	for _, config := range needed {
		refs = append(refs, model.ObjectRef{APIVersion: "v1", Kind: config.Kind, Namespace: ref.Namespace, Name: config.Name})
	}
	fetched, err := c.GetAll(ctx, refs)
	if err != nil {
		return model.ConfigNeeds{}, err
	}
	var needs model.ConfigNeeds
	for i, config := range needed {
		switch name := refs[i].String(); {
		case fetched[i].Err != nil:
			needs.Unseen = append(needs.Unseen, name)
		case fetched[i].Body == nil:
			needs.Gone = append(needs.Gone, name)
		default:
			for _, key := range config.MissingKeys(fetched[i].Body) {
				needs.Gone = append(needs.Gone, "the key "+key+" of "+name)
			}
		}
	}
	return needs, nil
}
