package objects

import (
	"fmt"
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// mostWarnings bounds the warnings about single objects, of which a large release may have hundreds.
const mostWarnings = 10

// Report lists every object, and returns the warnings about them. ran reports whether a pod of the release has run an image.
func (s *Set) Report(ran func(image string) bool) ([]result.Object, []result.Warning) {
	var listed []result.Object
	var warnings []result.Warning
	for _, o := range s.objects {
		entry := o.entry()
		warning := o.warning()
		if warning != "" && len(warnings) < mostWarnings {
			warnings, entry.Notable = append(warnings, result.Warning{Reason: result.ObjectNotAwaited, Message: warning}), false
		}
		listed = append(listed, entry)
	}
	for _, cronJob := range s.cronJobs {
		untried := slices.DeleteFunc(slices.Clone(cronJob.NewImages), ran)
		if len(untried) > 0 {
			message := fmt.Sprintf("%s is untried: no pod of this release has run %s", cronJob.ObjectRef, strings.Join(untried, ", "))
			warnings = append(warnings, result.Warning{Reason: result.CronJobUntried, Message: message})
		}
	}
	return append(listed, s.skipped...), warnings
}

func (o *object) entry() result.Object {
	entry := result.Object{Kind: o.Kind, Namespace: o.Namespace, Name: o.Name, State: result.NotJudged, Message: o.describe()}
	if o.group.served != nil && o.group.served.ClusterScoped {
		entry.Namespace = ""
	}
	state := o.standing.state
	switch {
	case state == ready || (state == undated && !o.holdsUp()):
		entry.State = result.Ready
	case o.isBad() || state == doubtful:
		entry.State, entry.Notable = result.NotReady, true
	case state == unreadable:
		entry.Notable = true
	case state == silent || state == foreign:
		entry.Notable = o.counts
	}
	return entry
}

// warning words a fault that does not hold the release up, or is "".
func (o *object) warning() string {
	switch {
	case o.standing.state == doubtful:
		return o.String()
	case o.isBad() && !o.counts:
		return fmt.Sprintf("%s, which this release left alone, %s", o.ObjectRef, o.describe())
	}
	return ""
}
