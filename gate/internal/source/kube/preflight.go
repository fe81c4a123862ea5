package kube

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/access"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// attributes is the question of a SelfSubjectAccessReview.
type attributes struct {
	Namespace   string `json:"namespace"`
	Verb        string `json:"verb"`
	Group       string `json:"group"`
	Resource    string `json:"resource"`
	Subresource string `json:"subresource,omitempty"`
	Name        string `json:"name,omitempty"`
}

// CheckWrites makes sure that the status of each workload may be patched, and
// its template too if restore is set. An hour's wait is too late to find out.
func (c *Client) CheckWrites(ctx context.Context, workloads []model.Ref, restore bool) error {
	needsOfEach, err := inParallel(c, workloads, func(w model.Ref) ([]attributes, error) { return c.writesTo(ctx, w, restore) })
	if err != nil {
		return err
	}
	needs := slices.Concat(needsOfEach...)
	if len(workloads) > 1 {
		// One question about a whole namespace may save many.
		if needs, err = c.refused(ctx, needs, func(a attributes) attributes { a.Name = ""; return a }); err != nil {
			return err
		}
	}
	if needs, err = c.refused(ctx, needs, func(a attributes) attributes { return a }); err != nil || len(needs) == 0 {
		return err
	}
	need := needs[0]
	return result.Problemf(result.Forbidden, "these flags make the gate write, and it may not patch %s %q in namespace %q",
		strings.TrimSuffix(need.Resource+"/"+need.Subresource, "/"), need.Name, need.Namespace)
}

// writesTo lists the rights that the writes to one workload need.
func (c *Client) writesTo(ctx context.Context, w model.Ref, restore bool) ([]attributes, error) {
	plan, err := c.plans(w.Kind)
	if err != nil {
		return nil, err
	}
	var needs []attributes
	if len(plan.StatusPatches) > 0 {
		needs = append(needs, attributes{w.Namespace, "patch", plan.Resource.Group, plan.Resource.Name, "status", w.Name})
	}
	if !restore || plan.History == (access.Resource{}) {
		return needs, nil
	}
	holder, name, err := c.templateHolder(ctx, plan, w)
	return append(needs, attributes{w.Namespace, "patch", holder.Group, holder.Name, "", name}), err
}

// refused returns the needs whose question the API server answers with no. It asks each question once.
func (c *Client) refused(ctx context.Context, needs []attributes, question func(attributes) attributes) ([]attributes, error) {
	var questions []attributes
	for _, need := range needs {
		if !slices.Contains(questions, question(need)) {
			questions = append(questions, question(need))
		}
	}
	allowed, err := inParallel(c, questions, func(q attributes) (bool, error) { return c.review(ctx, q) })
	return slices.DeleteFunc(needs, func(need attributes) bool { return allowed[slices.Index(questions, question(need))] }), err
}

func (c *Client) review(ctx context.Context, question attributes) (bool, error) {
	asked, err := json.Marshal(question)
	if err != nil {
		return false, err
	}
	var answer struct{ Status struct{ Allowed bool } }
	err = c.retryAtStart(ctx, func(ctx context.Context) error {
		return c.call(ctx, request{
			method: http.MethodPost, path: "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", contentType: "application/json",
			body: []byte(`{"apiVersion":"authorization.k8s.io/v1","kind":"SelfSubjectAccessReview","spec":{"resourceAttributes":` + string(asked) + `}}`),
		}, &answer)
	})
	if denied(err) {
		return false, result.Problemf(result.Forbidden, "write access cannot be checked: %s", c.describe(err))
	}
	return answer.Status.Allowed, err
}

// templateHolder returns the object that a rollback would patch.
func (c *Client) templateHolder(ctx context.Context, plan access.Plan, w model.Ref) (access.Resource, string, error) {
	if len(plan.TemplateHolders) == 0 {
		return plan.Resource, w.Name, nil
	}
	var r struct {
		Spec struct{ WorkloadRef model.WorkloadRef }
	}
	err := c.retryAtStart(ctx, func(ctx context.Context) error {
		return c.call(ctx, request{method: http.MethodGet, path: resourcePath(plan.Resource, w.Namespace, w.Name)}, &r)
	})
	if denied(err) {
		err = nil // the watch reports that, with a better message
	}
	if holder, ok := plan.TemplateHolders[r.Spec.WorkloadRef.Kind]; ok {
		return holder, r.Spec.WorkloadRef.Name, err
	}
	return plan.Resource, w.Name, err
}
