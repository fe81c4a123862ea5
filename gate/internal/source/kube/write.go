package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"github.com/OWNER/rollout-gate/gate/internal/decode"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

const fieldManager = "rollout-gate"

// Write makes one write, once. Each carries the resourceVersion that was
// judged, so it cannot land on an update that the judge has not seen.
func (s *Source) Write(key model.Ref, w model.Write) {
	s.errand(key, func() (model.Change, bool) {
		wrote := &model.Wrote{Verb: w.Verb}
		var err error
		if w.Verb == model.Restore {
			wrote.Digest, err = s.restore(key, w)
		} else {
			err = s.patchStatus(key, w)
		}
		switch code := statusCode(err); {
		case code == http.StatusConflict:
			wrote.Conflict = true
		case err != nil:
			wrote.Error = s.client.describe(err)
			wrote.Refused = code/100 == 4 && code != http.StatusTooManyRequests && code != http.StatusUnauthorized
		}
		return model.Change{Op: model.OpWrote, Wrote: wrote}, true
	})
}

var statusPatches = map[model.Verb]string{
	// controllerPause stays true: that is how the controller knows of the resume.
	model.Promote:     `{"pauseConditions":null}`,
	model.PromoteFull: `{"promoteFull":true}`,
	model.Abort:       `{"abort":true}`,
}

func (s *Source) patchStatus(key model.Ref, w model.Write) error {
	manager := fieldManager
	if w.Verb == model.Abort {
		manager = model.AbortManager + w.Reason
	}
	return s.client.call(s.ctx, request{
		method: http.MethodPatch, path: Rollouts.path(key.Namespace, key.Name, "status"),
		query: url.Values{"fieldManager": {manager}}, contentType: "application/merge-patch+json",
		body: fmt.Appendf(nil, `{"metadata":{"resourceVersion":"%d"},"status":%s}`, w.Version, statusPatches[w.Verb]),
	}, new(struct{}))
}

// restore copies a ReplicaSet's template back, and returns the digest of the result.
func (s *Source) restore(key model.Ref, w model.Write) (string, error) {
	template, err := s.client.originalTemplate(s.ctx, key.Namespace, w.From)
	if err != nil {
		return "", err
	}
	kind, target, field := model.Rollouts, Rollouts.path(key.Namespace, key.Name), "/spec/template"
	if ref := w.Workload; ref != nil {
		kind, target = model.Workloads, Workloads[ref.Kind].path(key.Namespace, ref.Name)
		if ref.Kind == "PodTemplate" {
			field = "/template"
		}
	}
	type operation struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value any    `json:"value"`
	}
	body, err := json.Marshal([]operation{
		{"replace", "/metadata/resourceVersion", strconv.FormatUint(w.Version, 10)},
		{"replace", field, template},
	})
	if err != nil {
		return "", err
	}
	var written json.RawMessage
	err = s.client.call(s.ctx, request{
		method: http.MethodPatch, path: target, query: url.Values{"fieldManager": {fieldManager}},
		contentType: "application/json-patch+json", body: body,
	}, &written)
	b := model.Batch{Collection: kind}
	if err = cmp.Or(err, s.decoder.Append(&b, key, written)); err != nil {
		return "", err
	}
	if w.Workload != nil {
		return b.Workloads[0].Template.Digest, nil
	}
	return b.Rollouts[0].Template.Digest, nil
}

// originalTemplate lists by name, where a get would need one more right.
func (c *Client) originalTemplate(ctx context.Context, namespace, replicaSet string) (map[string]any, error) {
	var template map[string]any
	q := query{resource: ReplicaSets, namespace: namespace, fields: "metadata.name=" + replicaSet}
	_, err := c.list(ctx, q.request(), func(_ decode.Head, raw []byte) (err error) {
		template, err = decode.OriginalTemplate(raw)
		return err
	})
	if err == nil && template == nil {
		err = errors.New("ReplicaSet " + replicaSet + " is gone")
	}
	return template, err
}
