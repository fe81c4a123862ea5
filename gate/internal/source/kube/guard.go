package kube

import (
	"errors"
	"net/http"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// patchOperation is one step of a JSON patch.
type patchOperation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

// guardOperations returns the start of a JSON patch that fails unless the object is still as the judge saw it.
func guardOperations(w model.Write) []patchOperation {
	if w.Guard == nil {
		return []patchOperation{{"replace", "/metadata/resourceVersion", strconv.FormatUint(w.Version, 10)}}
	}
	operations := []patchOperation{{"test", "/metadata/uid", w.Guard.UID}, {"test", "/metadata/generation", w.Guard.Generation}}
	for _, field := range w.Guard.Status {
		operations = append(operations, patchOperation{"test", "/status/" + field.Name, field.Value})
	}
	return operations
}

// failedTest is the API server's whole answer to a JSON patch whose test fails. Validation and
// admission answer with the same code, but each gives a message of its own.
var failedTest = apierrors.NewGenericServerResponse(http.StatusUnprocessableEntity, "", schema.GroupResource{}, "", "", 0, false).ErrStatus

// guardFailed reports whether nothing was written because the object had changed.
func guardFailed(err error) bool {
	answer, ok := errors.AsType[*apierrors.StatusError](err)
	if ok && answer.ErrStatus.Code == failedTest.Code {
		return strings.HasPrefix(answer.ErrStatus.Message, failedTest.Message)
	}
	return apierrors.IsConflict(err)
}
