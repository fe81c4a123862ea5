package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/OWNER/rollout-gate/gate/internal/decode"
)

const (
	// watchLength makes the server end each watch, as proof of life. Nothing
	// else notices a proxy that stays up while its upstream hangs. It costs five
	// requests a minute, and finds a dead connection within watchSilenceLimit.
	watchLength       = 12 * time.Second
	watchSilenceLimit = watchLength + 4*time.Second
)

// listing is what a list says beside its items.
type listing struct {
	version    string
	serverTime time.Time
}

// list calls each for every item, holding one at a time.
func (c *Client) list(ctx context.Context, r request, each func(head decode.Head, raw []byte) error) (listing, error) {
	var l listing
	err := c.do(ctx, r, func(body io.Reader, serverTime time.Time) error {
		l.serverTime = serverTime
		in := json.NewDecoder(body)
		if open, err := in.Token(); err != nil || open != json.Delim('{') {
			return errors.Join(errNotAList, err)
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
		if _, err := in.Token(); err != nil || l.version == "" {
			return errors.Join(errNotAList, err)
		}
		return nil
	})
	return l, err
}

var errNotAList = errors.New("the server's answer is not a Kubernetes list")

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
	connected func()
	// changed gets each object that is added, modified or deleted.
	changed func(deleted bool, head decode.Head, raw []byte) error
}

// watch follows a query from a version until the stream ends, and returns the
// version to go on from. A stream that breaks off is routine, and no error.
func (c *Client) watch(ctx context.Context, r request, version string, w watchHandler) (string, error) {
	r.query.Set("watch", "true")
	r.query.Set("allowWatchBookmarks", "true")
	r.query.Set("resourceVersion", version)
	r.query.Set("timeoutSeconds", strconv.Itoa(int(watchLength.Seconds())))
	r.silenceLimit = watchSilenceLimit
	err := c.do(ctx, r, func(body io.Reader, _ time.Time) error {
		w.connected()
		var event struct {
			Type   string
			Object json.RawMessage
		}
		for in := json.NewDecoder(body); ; {
			if err := in.Decode(&event); err != nil {
				return fmt.Errorf("%w: %w", errStreamEnded, err)
			}
			if event.Type == "ERROR" {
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
