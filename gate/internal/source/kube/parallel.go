package kube

import (
	"cmp"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// maxParallel keeps within the 100 streams that an API server allows on one connection.
const maxParallel = 64

// inParallel makes a request for each item, side by side, and returns the answers in
// order, or the first error. After an error it starts no more.
func inParallel[Item, Answer any](c *Client, items []Item, request func(Item) (Answer, error)) ([]Answer, error) {
	answers, errs := make([]Answer, len(items)), make([]error, len(items))
	var failed atomic.Bool
	var all errgroup.Group
	all.SetLimit(maxParallel)
	for i, item := range items {
		all.Go(func() error {
			if failed.Load() {
				return nil
			}
			if answers[i], errs[i] = request(item); errs[i] != nil {
				failed.Store(true)
			}
			return nil
		})
		if c.link.received.Load() == 0 {
			_ = all.Wait() // until there is a connection to share, each request would open its own
		}
	}
	_ = all.Wait() // errs has the errors, in order
	return answers, cmp.Or(errs...)
}
