package pods

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

const claimAdvice = "check that the claim exists, that its StorageClass does too, and that the class's provisioner runs"

// aboutClaims matches the scheduler's messages that blame a volume claim. Most do not say which.
var aboutClaims = regexp.MustCompile(`(?i)persistentvolumeclaim|persistent volumes to bind|VolumeBinding`)

// awaitedClaim says which claim keeps a pod from being scheduled, and why. It returns "" if no claim is known to.
func awaitedClaim(pod *model.Pod, events []model.Event) string {
	blamed := aboutClaims.MatchString(pod.Unschedulable)
	// While a volume is being provisioned for the node that it has chosen, the scheduler says nothing.
	silent := pod.Unschedulable == ""
	if !blamed && !silent {
		return ""
	}
	// A claim that the scheduler names is missing or is being deleted, so its events are out of date.
	for _, claim := range pod.Claims {
		if strings.Contains(pod.Unschedulable, strconv.Quote(claim)) {
			return fmt.Sprintf("it waits for the claim %q: %s", claim, pod.Unschedulable)
		}
	}
	var newest *model.Event
	var unbound string
	for _, claim := range pod.Claims {
		e := whyUnbound(claim, events)
		if e == nil {
			continue
		}
		if newest == nil || e.Version > newest.Version {
			newest, unbound = e, claim
		}
	}
	switch {
	case newest != nil:
		return fmt.Sprintf("it waits for the claim %q (%s: %s)", unbound, newest.Reason, newest.Message)
	case silent, len(pod.Claims) == 0:
		return ""
	}
	return fmt.Sprintf(`it waits for the claim "%s": %s`, strings.Join(pod.Claims, `" or "`), pod.Unschedulable)
}

// whyUnbound returns the event that best explains why a claim is not bound, or nil. That is its newest
// warning if it has one, since "waiting for a volume to be created" is repeated beside a provisioner's error.
func whyUnbound(claim string, events []model.Event) *model.Event {
	var own, warnings []model.Event
	for _, e := range events {
		// An event is named after its subject: CLAIM.RANDOM.
		random, named := strings.CutPrefix(e.Name, claim+".")
		if !named || strings.Contains(random, ".") {
			continue
		}
		own = append(own, e)
		if e.Warning {
			warnings = append(warnings, e)
		}
	}
	if len(own) == 0 {
		return nil
	}
	byVersion := func(a, b model.Event) int { return cmp.Compare(a.Version, b.Version) }
	newest := slices.MaxFunc(own, byVersion)
	if newest.Reason == model.EventProvisioned {
		return nil
	}
	if len(warnings) > 0 {
		newest = slices.MaxFunc(warnings, byVersion)
	}
	return &newest
}
