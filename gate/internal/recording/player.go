package recording

import (
	"context"
	"slices"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// catchUp is how long the recorded watches get to catch up with each other
// when the replay wants a fresh read that the recorded run did not make.
const catchUp = time.Second

// Player feeds the loop from a recording. It never waits and never writes.
type Player struct {
	rest   []Entry
	length time.Duration
	now    time.Duration
	// reading holds the workloads for which a recorded read is under way.
	reading map[model.Ref]bool
	// answers are those that the player makes up for the loop's requests, in order of time.
	answers []Entry
}

// Play returns a Player at the start of the recording.
func (r *Recording) Play() *Player {
	return &Player{rest: r.Entries, length: r.Length, reading: map[model.Ref]bool{}}
}

// Next returns the next change, or a tick if wake comes first.
func (p *Player) Next(_ context.Context, wake time.Duration) (model.Change, time.Duration) {
	queue := &p.rest
	if len(p.answers) > 0 && (len(p.rest) == 0 || p.answers[0].Millis < p.rest[0].Millis) {
		queue = &p.answers
	}
	next := Entry{Millis: p.length.Milliseconds(), Change: model.Change{
		Op: model.OpFault, Reason: string(result.RecordingEnded),
		Message: "the recording ends after " + result.Duration(p.length) + ", before there is a verdict under these flags",
	}}
	if len(*queue) > 0 {
		next = (*queue)[0]
	}
	if wake <= next.at() && (wake < next.at() || len(*queue) == 0) {
		p.now = max(p.now, wake)
		return model.Change{}, p.now
	}
	if len(*queue) > 0 {
		*queue = (*queue)[1:]
	}
	if next.Op == model.OpAsk || next.Op == model.OpRead {
		p.reading[next.Target] = next.Op == model.OpAsk
	}
	p.now = max(p.now, next.at())
	return next.Change, p.now
}

// Read is answered by the recorded run's own read if it made one about now.
func (p *Player) Read(ref model.Ref) {
	soon := p.now + catchUp
	for _, e := range p.rest {
		if p.reading[ref] || e.at() > soon {
			break
		}
		p.reading[ref] = e.Op == model.OpAsk && e.Target == ref
	}
	if !p.reading[ref] {
		p.answer(min(soon, p.length), model.Change{Op: model.OpRead, Target: ref})
	}
}

// Write does nothing. If the recorded run made the same write, its answer is in the recording.
func (*Player) Write(model.Ref, model.Write) {}

// Logs answers that there are none, ahead of any recorded change of the same moment.
func (p *Player) Logs(ref model.Ref, refs []model.LogRef) {
	p.answer(p.now-time.Millisecond, model.Change{
		Op: model.OpLogs, Target: ref, Logs: slices.Repeat([]model.Log{{Missing: "recordings hold none"}}, len(refs)),
	})
}

func (p *Player) answer(at time.Duration, change model.Change) {
	p.answers = append(p.answers, Entry{Millis: at.Milliseconds(), Change: change})
	slices.SortStableFunc(p.answers, func(a, b Entry) int { return int(a.Millis - b.Millis) })
}
