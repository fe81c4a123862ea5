package kube

import (
	"context"
	"net/http"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/decode"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// steadyWatch is how long a quiet watch must live to count as having worked.
const steadyWatch = time.Second

// feed keeps one query listed and watched for as long as its context lasts.
type feed struct {
	*scope
	query query
	to    audience
	retry *retrier
}

func (f *feed) run(ctx context.Context) {
	defer f.health.forget(f.retry)
	for version := ""; ctx.Err() == nil; {
		watching, began, from := version != "", time.Now(), version
		var err error
		if watching {
			version, err = f.watch(ctx, version)
		} else {
			version, err = f.list(ctx)
		}
		// Connecting proves nothing: a proxy may accept every watch and drop it at once.
		worked := watching && (version != from || time.Since(began) >= steadyWatch)
		switch code := statusCode(err); {
		case err == nil && worked:
			f.retry.succeeded()
		case err == nil && !watching:
		case err == nil:
			f.retry.wait(ctx, nil)
		case watching && (code == http.StatusGone || code == http.StatusGatewayTimeout):
			// The version is too old, or too new for a restarted server.
			version = ""
			f.retry.wait(ctx, nil)
		case f.health.deny(f.query, watching, err):
			f.denied(err)
			return
		case !f.stumble(ctx, f.retry, f.query, err):
			return
		}
	}
}

func (f *feed) list(ctx context.Context) (string, error) {
	batches, l, err := f.fetch(ctx, f.query, f.to, f.retry.patience)
	if err != nil {
		return "", err
	}
	f.health.answered(f.retry, f.query, false)
	var rollouts []model.Rollout
	for _, b := range batches {
		rollouts = append(rollouts, b.Rollouts...)
	}
	for name, b := range batches {
		f.emit(model.Change{Op: model.OpList, Target: f.key(name), Batches: []model.Batch{*b}, ServerTime: l.serverTime})
	}
	f.cover(rollouts)
	return l.version, nil
}

func (f *feed) watch(ctx context.Context, version string) (string, error) {
	return f.client.watch(ctx, f.query.request(), version, watcher{
		connected: func() { f.health.answered(f.retry, f.query, true) },
		changed: func(deleted bool, head decode.Head, raw []byte) error {
			op := model.OpPut
			if deleted {
				op = model.OpDelete
			}
			for _, name := range f.to.route(f.query.kind, head) {
				b := model.Batch{Collection: f.query.kind}
				if err := f.decoder.Append(&b, f.key(name), raw); err != nil {
					return err
				}
				f.emit(model.Change{Op: op, Target: f.key(name), Batches: []model.Batch{b}})
				f.cover(b.Rollouts)
			}
			return nil
		},
	})
}

func (f *feed) denied(err error) {
	if f.query.kind == model.Rollouts && f.query.fields == "" && statusCode(err) == http.StatusForbidden {
		f.watchByName() // a Role may name each Rollout
		return
	}
	for _, names := range f.to {
		for _, name := range names {
			if f.query.kind == model.Rollouts {
				problem := f.client.rolloutsDenied(err)
				f.fault(f.key(name), problem.Reason, problem.Message)
				continue
			}
			f.emit(model.Change{Op: model.OpList, Target: f.key(name), Batches: []model.Batch{{Collection: f.query.kind, Unreadable: f.client.describe(err)}}})
		}
	}
}
