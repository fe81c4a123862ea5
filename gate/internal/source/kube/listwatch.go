package kube

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/OWNER/rollout-gate/gate/internal/decode"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

const (
	// steadyWatch is how long a quiet watch must live to count as having worked.
	steadyWatch = time.Second
	// maxDrops is how many watches in a row may be dropped before a list shows what they missed.
	maxDrops = 5
)

var errWatchDropped = errors.New("the watch ended as soon as it began")

// listWatch keeps one subscription listed and watched for as long as its context lasts.
type listWatch struct {
	subscription
	source *Source
	group  *watchGroup
	retry  *retrier
	// version is the resourceVersion to watch from; empty when a list is due.
	version string
	// longLength is how long each watch lasts while the heartbeat vouches for it.
	longLength time.Duration
	drops      int
}

func (lw *listWatch) run(ctx context.Context) {
	defer lw.source.Recovered(lw.retry)
	defer lw.source.heartbeat.ended(lw)
	// The server ends each watch when its time is up. One that worked is renewed with no delay.
	for ctx.Err() == nil {
		if lw.retry.do(ctx, func() error { return lw.try(ctx) }) != nil {
			return
		}
	}
}

// try lists if that is due, and watches once. It returns nil if the watch worked.
func (lw *listWatch) try(ctx context.Context) error {
	if lw.version == "" {
		if err := lw.list(ctx); err != nil {
			return lw.handleError(ctx, false, err)
		}
	}
	began, from := time.Now(), lw.version
	switch err := lw.watch(ctx); {
	case err == nil && lw.version == from && time.Since(began) < steadyWatch:
		// Connecting proves nothing: a proxy may accept every watch and drop it at once.
		if lw.drops++; lw.drops%maxDrops == 0 {
			lw.version = ""
		}
		return errWatchDropped
	case err == nil:
		lw.drops = 0
		return nil
	case errors.Is(err, errNotTheAPI):
		// A watch counts as answered once it begins, so only a list can show that this has ended.
		lw.version = ""
		return lw.handleError(ctx, true, err)
	case apierrors.IsResourceExpired(err), apierrors.IsGone(err), apierrors.IsTimeout(err):
		// The version is too old, or too new for a restarted server.
		lw.version = ""
		return errWatchDropped
	default:
		return lw.handleError(ctx, true, err)
	}
}

func (lw *listWatch) handleError(ctx context.Context, watching bool, err error) error {
	lw.source.heartbeat.failed(lw)
	if lw.source.contact.noteDenial(lw.retry, lw.query, watching, err) {
		lw.reportDenial(err)
		return backoff.Permanent(err)
	}
	return lw.source.handleError(ctx, lw.retry, lw.subscription, err)
}

func (lw *listWatch) watchesWorkloads() bool { return lw.collection == lw.group.plan.Collection }

func (lw *listWatch) list(ctx context.Context) error {
	batches, l, err := lw.source.fetch(ctx, lw.subscription, lw.retry.silenceLimit)
	if err != nil {
		return err
	}
	lw.source.contact.answered(lw.retry, lw.query, false)
	for workload, b := range batches {
		lw.source.Emit(model.Change{Op: model.OpList, Target: workload, Batches: []model.Batch{*b}, ServerTime: l.serverTime})
	}
	if lw.watchesWorkloads() {
		lw.group.watchNeeds(batches)
	}
	lw.version = l.version
	return nil
}

func (lw *listWatch) watch(ctx context.Context) (err error) {
	length, vouchedFor := lw.source.heartbeat.lease(lw)
	ctx, renew := context.WithCancel(ctx)
	defer renew()
	defer context.AfterFunc(vouchedFor, renew)()
	began := time.Now()
	lw.version, err = lw.source.client.watch(ctx, lw.request(), lw.version, length, watchHandler{
		connected: func(multiplexed bool) {
			lw.source.heartbeat.connected(lw, multiplexed, time.Since(began))
			lw.source.contact.answered(lw.retry, lw.query, true)
		},
		changed: lw.deliver,
	})
	if vouchedFor.Err() != nil && errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

func (lw *listWatch) deliver(deleted bool, head decode.Head, raw []byte) error {
	op := model.OpPut
	if deleted {
		op = model.OpDelete
	}
	for _, workload := range lw.recipients(head) {
		b := model.Batch{Collection: lw.collection}
		if err := lw.source.decoder.Append(&b, workload, raw); err != nil {
			return err
		}
		lw.source.Emit(model.Change{Op: op, Target: workload, Batches: []model.Batch{b}})
		if lw.watchesWorkloads() {
			lw.group.watchNeeds(map[model.Ref]*model.Batch{workload: &b})
		}
	}
	return nil
}

// reportDenial ends the workloads that may not be read themselves. Whether one can
// be judged without some other collection is for the judge to say.
func (lw *listWatch) reportDenial(err error) {
	if lw.watchesWorkloads() && lw.selector.Fields == "" && apierrors.IsForbidden(err) {
		lw.group.watchEachByName()
		return
	}
	s := lw.source
	for _, workload := range lw.workloads() {
		if lw.watchesWorkloads() {
			s.Fault(workload, s.client.explainDenial(lw.group.plan, err))
			continue
		}
		s.Emit(model.Change{Op: model.OpList, Target: workload, Batches: []model.Batch{{Collection: lw.collection, Unreadable: s.client.describe(err)}}})
	}
}
