package gate

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/OWNER/rollout-gate/gate/internal/expect"
	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/source/argocd"
)

// maxDuration keeps sums of durations far from overflow.
const maxDuration = 10 * 365 * 24 * time.Hour

type setter = func(*options, string) error

func text[T ~string](field func(*options) *T) setter {
	return func(o *options, value string) error {
		*field(o) = T(value)
		return nil
	}
}

func appendTo(field func(*options) *[]string) setter {
	return func(o *options, value string) error {
		*field(o) = append(*field(o), value)
		return nil
	}
}

func boolean(field func(*options) *bool) setter {
	return func(o *options, value string) (err error) {
		if *field(o), err = strconv.ParseBool(value); err != nil {
			return fmt.Errorf("%q is neither true nor false", value)
		}
		return nil
	}
}

func integer(least, most int, field func(*options) *int) setter {
	return func(o *options, value string) error {
		n, err := strconv.Atoi(value)
		if err != nil || n < least || n > most {
			return fmt.Errorf("%q is not a whole number from %d to %d", value, least, most)
		}
		*field(o) = n
		return nil
	}
}

func duration(least time.Duration, field func(*options) *time.Duration) setter {
	return func(o *options, value string) error {
		spelt := value
		if strings.Trim(value, "0123456789.") == "" {
			spelt += "s"
		}
		d, err := time.ParseDuration(spelt)
		switch {
		case err != nil || d < 0 || d > maxDuration:
			return fmt.Errorf("%q is not a duration such as 90s, 10m or 1h30m", value)
		case d < least:
			return errors.New("it must be more than 0")
		}
		*field(o) = d
		return nil
	}
}

func setNamespace(o *options, value string) error {
	if value != "" && len(validation.IsDNS1123Label(value)) > 0 {
		return fmt.Errorf("%q is not a valid namespace name", value)
	}
	o.Cluster.Overrides.Context.Namespace = value
	return nil
}

func setSelector(o *options, value string) error {
	o.Selector = value
	_, err := labels.Parse(value)
	return err
}

func addImage(o *options, value string) error {
	image, err := expect.ParseImage(value)
	o.Judge.Expect.Images = append(o.Judge.Expect.Images, image)
	return err
}

func addAnnotation(o *options, pair string) error {
	key, value, ok := strings.Cut(pair, "=")
	want := &o.Judge.Expect
	switch earlier, twice := want.Annotations[key]; {
	case !ok || key == "":
		return fmt.Errorf("%q is not KEY=VALUE", pair)
	case twice && earlier != value:
		return fmt.Errorf("%s is given twice, with different values", key)
	case want.Annotations == nil:
		want.Annotations = map[string]string{}
	}
	want.Annotations[key] = value
	return nil
}

func setUntil(o *options, value string) error {
	kind, number, _ := strings.Cut(value, "=")
	n, err := strconv.Atoi(strings.TrimSuffix(number, "%"))
	switch {
	case err == nil && n > 0 && kind == "step":
		o.Judge.Until = judge.Until{Step: n}
	case err == nil && n > 0 && kind == "weight":
		o.Judge.Until = judge.Until{Weight: n}
	default:
		return fmt.Errorf("%q is not step=N or weight=W with a number from 1", value)
	}
	return nil
}

func setCommit(o *options, value string) error {
	o.ArgoCD.Commit = strings.ToLower(strings.TrimSpace(value))
	if !argocd.IsCommit(o.ArgoCD.Commit) {
		return fmt.Errorf("%q is not a commit's SHA; a branch or a tag can move, so give what `git rev-parse` prints", value)
	}
	return nil
}
