package argocd

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"

	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
)

const maxMessage = 1024

var rpcWrapping = regexp.MustCompile(`rpc error: code = \w+ desc = `)

// apiError is a refusal in Argo CD's own words.
type apiError struct {
	status int
	// Code is the gRPC status behind it.
	Code    int
	Message string
}

func (e *apiError) Error() string { return e.Message }

func hasStatus(err error, statuses ...int) bool {
	refusal, ok := errors.AsType[*apiError](err)
	return ok && slices.Contains(statuses, refusal.status)
}

// foreignAnswer is an answer that is not the API's: a proxy's, or the web UI's.
type foreignAnswer struct {
	status int
	text   string
}

func (e *foreignAnswer) Error() string { return e.text }

// refusal explains an answer that is not the JSON that was asked for, given the start of its body.
func refusal(response *http.Response, body []byte) error {
	status := response.StatusCode
	var answer struct {
		apiError
		// Error is an object in the answer to a request for logs.
		Error json.RawMessage
	}
	if status != http.StatusOK && json.Unmarshal(body, &answer) == nil {
		_ = json.Unmarshal(answer.Error, &answer.apiError)
		if answer.Message != "" {
			return &apiError{status, answer.Code, tidy(answer.Message)}
		}
	}
	text := fmt.Sprintf("it answers %s with %s, and not as the Argo CD API does", response.Status, sanitize.Excerpt(string(body)))
	switch to, err := response.Location(); {
	case err == nil:
		text = fmt.Sprintf("it redirects to %s://%s%s, and the gate follows no redirect", to.Scheme, to.Host, to.Path)
	case status == http.StatusOK:
		text += "; is a login page in front of it, or the root path wrong?"
	case status == http.StatusNotFound:
		text += "; is the root path right?"
	}
	return &foreignAnswer{status, sanitize.Clip(text, maxMessage)}
}

// tidy drops the gRPC wrapping that Argo CD leaves in its messages.
func tidy(message string) string {
	return sanitize.Clip(rpcWrapping.ReplaceAllString(message, ""), maxMessage)
}
