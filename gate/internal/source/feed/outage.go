package feed

import (
	"errors"
	"sync"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// SilenceError is a request that got no answer and no refusal.
type SilenceError struct {
	Lasted time.Duration
	// Message is in the source's words, since only it knows what should have answered.
	Message string
}

func (e *SilenceError) Error() string { return e.Message }

// Silence returns how long a failed request stayed silent, or 0 if it failed in another way.
func Silence(err error) time.Duration {
	if silent, ok := errors.AsType[*SilenceError](err); ok {
		return silent.Lasted
	}
	return 0
}

// outage holds the requests that are failing. The source is blind while there is any.
type outage struct {
	mu      sync.Mutex
	failing map[any]bool
	message string
}

// Failed notes that the view is incomplete until this request recovers. Any comparable
// value may stand for the request. The loop hears of it unless the message is a repeat.
func (f *Feed) Failed(request any, err error, message string) {
	f.outage.mu.Lock()
	defer f.outage.mu.Unlock()
	f.outage.failing[request] = true
	if message != f.outage.message {
		f.outage.message = message
		f.Emit(model.Change{Op: model.OpBlind, Message: message, Stale: Silence(err)})
	}
}

// Recovered notes that a request went through, or is no longer needed. The outage ends with the last one.
func (f *Feed) Recovered(request any) {
	f.outage.mu.Lock()
	defer f.outage.mu.Unlock()
	if !f.outage.failing[request] {
		return
	}
	delete(f.outage.failing, request)
	if len(f.outage.failing) == 0 {
		f.outage.message = ""
		f.Emit(model.Change{Op: model.OpSight})
	}
}

// Outage returns the latest message of the present outage, or "" if there is none.
func (f *Feed) Outage() string {
	f.outage.mu.Lock()
	defer f.outage.mu.Unlock()
	return f.outage.message
}
