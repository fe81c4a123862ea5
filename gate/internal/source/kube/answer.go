package kube

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
)

// maxQuoted is how much of an unexpected body is read to describe it.
const maxQuoted = 16 << 10

// errNotTheAPI is a successful answer that cannot be the API server's: a proxy's, or another server's.
var errNotTheAPI = errors.New("not as the Kubernetes API does")

// answer is a successful response, whose body is yet to be read.
type answer struct {
	body io.Reader
	// start holds the first bytes that were read, to say what came if it makes no sense.
	start  []byte
	status string
	// serverTime is zero if the server did not say.
	serverTime time.Time
	// multiplexed is set for HTTP/2, where requests share a connection.
	multiplexed bool
}

func (a *answer) Read(p []byte) (int, error) {
	n, err := a.body.Read(p)
	a.start = append(a.start, p[:min(n, 512-len(a.start))]...)
	return n, err
}

// unexpected is the error for a body that is not what was asked for.
func (a *answer) unexpected() error {
	return fmt.Errorf("it answers %s with %s, and %w", a.status, sanitize.Excerpt(string(a.start)), errNotTheAPI)
}

// orUnexpected replaces an error that says that the body is not JSON of the right shape.
func (a *answer) orUnexpected(err error) error {
	_, notJSON := errors.AsType[*json.SyntaxError](err)
	_, wrongShape := errors.AsType[*json.UnmarshalTypeError](err)
	if notJSON || wrongShape {
		return a.unexpected()
	}
	return err
}

// accept returns the answer in a response, or the error that it stands for.
func accept(response *http.Response, body io.Reader) (*answer, error) {
	if response.StatusCode/100 != 2 {
		return nil, statusError(response, body)
	}
	a := &answer{body: body, status: response.Status, multiplexed: response.ProtoMajor >= 2}
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/html") {
		a.start, _ = io.ReadAll(io.LimitReader(body, maxQuoted)) // what came is enough if it breaks off
		return nil, a.unexpected()
	}
	a.serverTime, _ = http.ParseTime(response.Header.Get("Date"))
	return a, nil
}

// statusError reads a refusal. A proxy's need not be a Status, nor JSON at all.
func statusError(response *http.Response, body io.Reader) error {
	raw, _ := io.ReadAll(io.LimitReader(body, maxQuoted)) // the code is enough if the body breaks off
	var status metav1.Status
	if _ = json.Unmarshal(raw, &status); status.Message == "" {
		status.Message = fmt.Sprintf("it answers %s with %s", response.Status, sanitize.Excerpt(string(raw)))
	}
	status.Code = int32(response.StatusCode)
	if seconds, err := strconv.ParseInt(response.Header.Get("Retry-After"), 10, 32); err == nil {
		status.Details = &metav1.StatusDetails{RetryAfterSeconds: int32(seconds)}
	}
	return &apierrors.StatusError{ErrStatus: status}
}
