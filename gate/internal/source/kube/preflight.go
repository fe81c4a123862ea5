package kube

import (
	"context"
	"encoding/json"
	"net/http"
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
	answers := map[attributes]bool{}
	for _, w := range workloads {
		plan, err := c.plans(w.Kind)
		if err != nil {
			return err
		}
		var needs []attributes
		if len(plan.StatusPatches) > 0 {
			needs = append(needs, attributes{w.Namespace, "patch", plan.Resource.Group, plan.Resource.Name, "status", w.Name})
		}
		if restore && plan.History != (access.Resource{}) {
			holder, name, err := c.templateHolder(ctx, plan, w)
			if err != nil {
				return err
			}
			needs = append(needs, attributes{w.Namespace, "patch", holder.Group, holder.Name, "", name})
		}
		for _, need := range needs {
			if err := c.require(ctx, need, len(workloads) > 1, answers); err != nil {
				return err
			}
		}
	}
	return nil
}

// require asks about the whole namespace first when that may save many questions.
func (c *Client) require(ctx context.Context, need attributes, many bool, answers map[attributes]bool) error {
	questions := []attributes{need}
	if many {
		wide := need
		wide.Name = ""
		questions = []attributes{wide, need}
	}
	for _, question := range questions {
		allowed, asked := answers[question]
		if !asked {
			var err error
			if allowed, err = c.review(ctx, question); err != nil {
				return err
			}
			answers[question] = allowed
		}
		if allowed {
			return nil
		}
	}
	return result.Problemf(result.Forbidden, "these flags make the gate write, and it may not patch %s %q in namespace %q",
		strings.TrimSuffix(need.Resource+"/"+need.Subresource, "/"), need.Name, need.Namespace)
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
