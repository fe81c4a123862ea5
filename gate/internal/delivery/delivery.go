// Package delivery describes whatever puts a release into the cluster: a command,
// Argo CD, or nothing that the gate knows of. That is apart from the source, which
// is how the cluster is read.
//
// Each delivery has a package below this one. Like a judge, it does no I/O: the
// facts come to it as changes, so a replay decides as the live run did.
package delivery

import (
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// Delivery follows the tool that delivers a release. It says which workloads belong to the
// release, whether the change has reached each of them, and whether the tool itself succeeded.
//
// For each change the release calls Track, lets that member's judge look, calls
// Observe, lets every judge look that is due, and calls Review.
type Delivery interface {
	// Track is told that a member's snapshot has changed.
	Track(Member)
	// Observe takes in every change, including the mere passing of time.
	Observe(model.Change)
	// Review gets the same change again, for a delivery that goes by what the judges made of it.
	Review(model.Change)
	// Stop ends the delivery's own entry with that ref from outside. The zero ref ends all of them.
	Stop(model.Ref, result.Problem)

	// Progress says how far the change has come for one member.
	Progress(model.Target) Progress
	// Status says how the tool itself stands.
	Status() Status
	// Undecided lists the delivery's own entries that have no verdict. With unreadOnly it leaves out those that have been read.
	Undecided(unreadOnly bool) []model.Ref
	// Heartbeat describes the wait for the tool. It returns false if the run is waiting for something else.
	Heartbeat() (about model.Ref, line result.Line, waiting bool)
	// Result adds the delivery's own entries to the outcome of the workloads.
	Result(result.Run) result.Run
}

// Progress is what a delivery has done to one member. It goes into that member's instruction.
type Progress struct {
	judge.Delivered
	// Awaited says why the change has not reached the member yet, or is "".
	Awaited string
	// Promised is set if the tool is to create the member, so that it is waited for while it is missing.
	Promised bool
	// Unsurveyed is set while it is too early for the member's judge to look at all.
	Unsurveyed bool
	// Failure is the member's verdict if the tool has failed.
	Failure *rule.Verdict
}

// Status is how the tool stands.
type Status struct {
	// Running is set while a tool that the gate runs has yet to end, and EndedAt is when it did.
	// --sync-timeout counts from then.
	Running bool
	EndedAt time.Duration
	// Synchronous is set for a tool that has made all its writes when it ends, so that nothing is waited for after that.
	Synchronous bool
	// Failed is set once the tool has ended badly. Problem is set too if that decides
	// the run, and the delivery has no entry of its own in the result to say so.
	Failed  bool
	Problem *result.Problem
	// HoldsPass names what a release under --together must still wait for before it passes.
	HoldsPass string
	// Revisions lists the tool's own entries of the output revisions.
	Revisions []string
	// Done is set once the delivery has nothing left to wait for.
	Done bool
	// Wake is when it must be shown the time if nothing changes; judge.Never if there is no need.
	Wake time.Duration
}

// None is the delivery of a release that the gate only watches. Other deliveries embed it for the methods that they do not need.
type None struct{}

// Track implements Delivery.
func (None) Track(Member) {}

// Observe implements Delivery.
func (None) Observe(model.Change) {}

// Review implements Delivery.
func (None) Review(model.Change) {}

// Stop implements Delivery.
func (None) Stop(model.Ref, result.Problem) {}

// Progress implements Delivery.
func (None) Progress(model.Target) Progress { return Progress{} }

// Status implements Delivery.
func (None) Status() Status { return Status{Done: true, Wake: judge.Never} }

// Undecided implements Delivery.
func (None) Undecided(bool) []model.Ref { return nil }

// Heartbeat implements Delivery.
func (None) Heartbeat() (model.Ref, result.Line, bool) { return model.Ref{}, result.Line{}, false }

// Result implements Delivery.
func (None) Result(run result.Run) result.Run { return run }

// Undoer is a Delivery whose tool can take the release back. If the run may roll back, the release waits
// until the undo is offered and every unpromoted Rollout is aborted. It then calls BeginUndo or ForgoUndo, once.
// It calls neither after a verdict that --on-failure does not act on.
// Status must not be Done from BeginUndo until the undo has ended.
type Undoer interface {
	// Undo says how the undo stands for one member. For the zero ref it says whether any is offered, with none undecided.
	Undo(member model.Ref) judge.ToolUndo
	BeginUndo()
	// ForgoUndo says why the release is not taken back, though it has failed.
	ForgoUndo(why string)
}
