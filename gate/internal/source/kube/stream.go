package kube

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/OWNER/rollout-gate/gate/internal/decode"
)

// listing is what a list says beside its items.
type listing struct {
	version    string
	serverTime time.Time
}

// list calls each for every item, holding one at a time.
func (c *Client) list(ctx context.Context, r request, each func(head decode.Head, raw []byte) error) (listing, error) {
	var l listing
	err := c.do(ctx, r, func(a *answer) error {
		l.serverTime = a.serverTime
		in := json.NewDecoder(a)
		switch open, err := in.Token(); {
		case err != nil && !errors.Is(err, io.EOF):
			return a.orUnexpected(err)
		case open != json.Delim('{'):
			return a.unexpected()
		}
		for in.More() {
			key, err := in.Token()
			if err != nil {
				return err
			}
			var metadata struct{ ResourceVersion string }
			switch key {
			case "items":
				err = items(in, each)
			case "metadata":
				err = in.Decode(&metadata)
				l.version = metadata.ResourceVersion
			default:
				err = in.Decode(new(json.RawMessage))
			}
			if err != nil {
				return err
			}
		}
		if _, err := in.Token(); err != nil || l.version != "" {
			return err
		}
		return a.unexpected()
	})
	return l, err
}

func items(in *json.Decoder, each func(decode.Head, []byte) error) error {
	if open, err := in.Token(); err != nil || open == nil {
		return err
	}
	var raw json.RawMessage
	for in.More() {
		if err := in.Decode(&raw); err != nil {
			return err
		}
		head, err := decode.Peek(raw)
		if err == nil {
			err = each(head, raw)
		}
		if err != nil {
			return err
		}
	}
	_, err := in.Token()
	return err
}

// watchHandler receives what one watch request yields.
type watchHandler struct {
	connected func(multiplexed bool)
	// changed gets each object that is added, modified or deleted.
	changed func(deleted bool, head decode.Head, raw []byte) error
}

// watch follows a query from a version until the stream ends, and returns the
// version to go on from. A stream that breaks off is routine, and no error.
func (c *Client) watch(ctx context.Context, r request, version string, length time.Duration, w watchHandler) (string, error) {
	r.query.Set("watch", "true")
	r.query.Set("allowWatchBookmarks", "true")
	r.query.Set("resourceVersion", version)
	r.query.Set("timeoutSeconds", strconv.Itoa(int(length.Seconds())))
	// A proxy that buffers sends the head of a watch only at its end.
	r.silenceLimit, r.watchSilenceLimit = shortWatch+watchSlack, length+watchSlack
	err := c.do(ctx, r, func(a *answer) error {
		w.connected(a.multiplexed)
		var event struct {
			Type   string
			Object json.RawMessage
		}
		in := json.NewDecoder(a)
		for first := true; ; first = false {
			event.Type, event.Object = "", event.Object[:0]
			err := a.orUnexpected(in.Decode(&event))
			if err == nil && !slices.Contains([]string{"ADDED", "MODIFIED", "DELETED", "BOOKMARK", "ERROR"}, event.Type) {
				err = a.unexpected()
			}
			switch {
			case first && errors.Is(err, errNotTheAPI):
				return err
			case err != nil:
				return errStreamEnded
			case event.Type == "ERROR":
				status := metav1.Status{Code: http.StatusInternalServerError, Message: "the watch failed"}
				_ = json.Unmarshal(event.Object, &status) // the defaults stand for a malformed one
				return &apierrors.StatusError{ErrStatus: status}
			}
			head, err := decode.Peek(event.Object)
			if err == nil && event.Type != "BOOKMARK" {
				err = w.changed(event.Type == "DELETED", head, event.Object)
			}
			if err != nil {
				return err
			}
			version = head.ResourceVersion
		}
	})
	if errors.Is(err, errStreamEnded) {
		err = nil
	}
	return version, err
}

var errStreamEnded = errors.New("the watch ended")
