package faultproxy

import (
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const tooOld = "too old resource version"

// answer is an error to give in place of the API server's reply.
type answer struct {
	fault      Fault
	status     int
	message    string
	retryAfter int
}

// RejectWatches answers the next n watches with HTTP 410.
func (p *Proxy) RejectWatches(n int) {
	p.plan(n, answer{fault: WatchGone, status: http.StatusGone, message: tooOld})
}

// Throttle answers the next n requests with HTTP 429 and a Retry-After header,
// rounded up to whole seconds.
func (p *Proxy) Throttle(n int, retryAfter time.Duration) {
	seconds := int((retryAfter + time.Second - 1) / time.Second)
	p.plan(n, answer{Throttled, http.StatusTooManyRequests, "Too many requests, please try again later.", seconds})
}

// Fail answers the next n requests with the given 5xx status.
func (p *Proxy) Fail(n, status int) {
	p.plan(n, answer{fault: ServerError, status: status, message: "injected fault: " + http.StatusText(status)})
}

func (p *Proxy) plan(n int, a answer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.planned = append(p.planned, slices.Repeat([]answer{a}, n)...)
}

func (p *Proxy) nextAnswer(r *http.Request) (answer, bool) {
	watch := isWatch(r.URL.Query())
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, a := range p.planned {
		if watch || a.fault != WatchGone {
			p.planned = slices.Delete(p.planned, i, i+1)
			p.injected[a.fault]++
			return a, true
		}
	}
	return answer{}, false
}

func (a answer) write(w http.ResponseWriter) {
	body := failure(a.status, a.message)
	if a.retryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(a.retryAfter))
		body.Details = &metav1.StatusDetails{RetryAfterSeconds: int32(a.retryAfter)}
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(a.status)
	_ = json.NewEncoder(w).Encode(body) // the client may have left
}

// WriteStatus answers with an error in the API server's format. It is for hooks.
func WriteStatus(w http.ResponseWriter, status int, message string) {
	answer{status: status, message: message}.write(w)
}

func failure(status int, message string) metav1.Status {
	return metav1.Status{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
		Status:   metav1.StatusFailure,
		Code:     int32(status),
		Message:  message,
		Reason: map[int]metav1.StatusReason{
			http.StatusUnauthorized:        metav1.StatusReasonUnauthorized,
			http.StatusForbidden:           metav1.StatusReasonForbidden,
			http.StatusNotFound:            metav1.StatusReasonNotFound,
			http.StatusConflict:            metav1.StatusReasonConflict,
			http.StatusGone:                metav1.StatusReasonExpired,
			http.StatusTooManyRequests:     metav1.StatusReasonTooManyRequests,
			http.StatusInternalServerError: metav1.StatusReasonInternalError,
			http.StatusServiceUnavailable:  metav1.StatusReasonServiceUnavailable,
			http.StatusGatewayTimeout:      metav1.StatusReasonTimeout,
		}[status],
	}
}
