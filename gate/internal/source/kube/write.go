package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/OWNER/rollout-gate/gate/internal/access"
	"github.com/OWNER/rollout-gate/gate/internal/decode"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

const (
	fieldManager = "rollout-gate"

	mergePatch = "application/merge-patch+json"
	jsonPatch  = "application/json-patch+json"
)

// Write makes one write, once. Each carries a guard, so it cannot land on an update that the judge has not seen.
func (s *Source) Write(workload model.Ref, w model.Write) {
	s.runAsync(workload, func(plan access.Plan) (model.Change, bool) {
		wrote := &model.Wrote{Verb: w.Verb}
		var err error
		switch w.Verb {
		case model.Restore:
			err = s.restore(plan, workload, w, wrote)
		case model.Settle:
			_, holder, ref := holderOf(plan, workload, w)
			wrote.Settled, err = s.client.settle(s.ctx, holder, ref, w.Mark, nil)
		default:
			wrote.Version, err = s.patchStatus(plan, workload, w)
		}
		switch {
		case guardFailed(err):
			wrote.Conflict = true
		case err != nil:
			wrote.Error, wrote.Refused = s.client.describe(err), refusedForGood(err)
		}
		return model.Change{Op: model.OpWrote, Wrote: wrote}, true
	})
}

// refusedForGood reports whether the write surely did not land, and would not if it were made again.
func refusedForGood(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && status.ErrStatus.Code/100 == 4 && !apierrors.IsTooManyRequests(err) && !apierrors.IsUnauthorized(err)
}

// patchStatus returns the resourceVersion that the patch gave the workload.
func (s *Source) patchStatus(plan access.Plan, workload model.Ref, w model.Write) (version uint64, err error) {
	manager, fields := fieldManager, plan.StatusPatches[w.Verb]
	switch w.Verb {
	case model.Abort:
		manager = model.AbortManager + w.Reason
	case model.Touch:
		// The API server tells no watcher of a patch that changes nothing, so each touch differs.
		manager, fields = fieldManager+"-touch", fmt.Sprintf(fields, w.Version)
	}
	patch := request{
		method: http.MethodPatch, path: resourcePath(plan.Resource, workload.Namespace, workload.Name, "status"),
		query: url.Values{"fieldManager": {manager}},
	}
	if patch.contentType, patch.body, err = statusPatch(w, fields); err != nil {
		return 0, err
	}
	var written struct {
		Metadata struct{ ResourceVersion string }
	}
	err = s.client.call(s.ctx, patch, &written)
	return decode.Version(written.Metadata.ResourceVersion), err
}

// statusPatch returns the guarded patch that sets the fields, which are a JSON object.
func statusPatch(w model.Write, fields string) (contentType string, body []byte, err error) {
	if w.Guard == nil {
		return mergePatch, fmt.Appendf(nil, `{"metadata":{"resourceVersion":"%d"},"status":%s}`, w.Version, fields), nil
	}
	var values map[string]json.RawMessage
	if err := json.Unmarshal([]byte(fields), &values); err != nil {
		return "", nil, err
	}
	operations := guardOperations(w)
	for name, value := range values {
		operations = append(operations, patchOperation{"add", "/status/" + name, value})
	}
	body, err = json.Marshal(operations)
	return jsonPatch, body, err
}

// restore copies an earlier pod template back, and notes the result in wrote.
func (s *Source) restore(plan access.Plan, workload model.Ref, w model.Write, wrote *model.Wrote) error {
	template, err := s.client.originalTemplate(s.ctx, plan.History, workload, w.From)
	if err != nil {
		return err
	}
	collection, holder, ref := holderOf(plan, workload, w)
	field := "/spec/template"
	if holder == access.PodTemplates {
		field = "/template"
	}
	body, err := json.Marshal(append(guardOperations(w), patchOperation{"replace", field, template}))
	if err != nil {
		return err
	}
	// If the answer is lost, this is how the judge knows its own write when the watch shows it.
	wrote.Digest = s.decoder.TemplateDigest(workload.Kind, template)
	var written json.RawMessage
	err = s.client.call(s.ctx, request{
		method: http.MethodPatch, path: resourcePath(holder, ref.Namespace, ref.Name), query: url.Values{"fieldManager": {w.Mark.Manager()}},
		contentType: jsonPatch, body: body,
	}, &written)
	b := model.Batch{Collection: collection}
	if err = cmp.Or(err, s.decoder.Append(&b, workload, written)); err != nil {
		return err
	}
	switch collection {
	case model.Workloads:
		wrote.Digest = b.Workloads[0].Template.Digest
	case model.Builtins:
		wrote.Digest, wrote.Version = b.Builtins[0].Template.Digest, b.Builtins[0].Version
	default:
		wrote.Digest, wrote.Version = b.Rollouts[0].Template.Digest, b.Rollouts[0].Version
	}
	if settled, err := s.client.settle(s.ctx, holder, ref, w.Mark, written); err == nil {
		wrote.Settled = settled // otherwise the judge asks for that again
	}
	return nil
}

// RevisionTemplate returns the pod template that one of a workload's ReplicaSets or ControllerRevisions was made from.
func (c *Client) RevisionTemplate(ctx context.Context, workload model.Ref, name string) (map[string]any, error) {
	plan, err := c.plans(workload.Kind)
	if err != nil {
		return nil, err
	}
	return c.originalTemplate(ctx, plan.History, workload, name)
}

// holderOf returns the object that holds a workload's pod template.
func holderOf(plan access.Plan, workload model.Ref, w model.Write) (model.Collection, access.Resource, model.ObjectRef) {
	collection, holder, name := plan.Collection, plan.Resource, workload.Name
	if ref := w.Workload; ref != nil {
		collection, holder, name = model.Workloads, plan.TemplateHolders[ref.Kind], ref.Name
	}
	return collection, holder, model.ObjectRef{APIVersion: holder.APIVersion(), Kind: holder.Kind, Namespace: workload.Namespace, Name: name}
}

func (c *Client) originalTemplate(ctx context.Context, history access.Resource, workload model.Ref, name string) (map[string]any, error) {
	revision, err := c.listOne(ctx, history, workload.Namespace, name)
	if err != nil {
		return nil, err
	}
	return decode.OriginalTemplate(workload.Kind, revision)
}
