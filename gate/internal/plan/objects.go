package plan

import (
	"fmt"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/access"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// NarrowsRelease reports whether the user's targets choose among the workloads that a deploy tool delivers.
// Its other objects are then left out.
func (o *Options) NarrowsRelease() bool {
	return o.HasTargets() && len(NamedHelmReleases(o.Arguments)) == 0
}

func (o *Options) judgesObjects() bool {
	knowsRelease := o.Judge.Run || len(o.HelmReleases) > 0
	return knowsRelease && !o.NarrowsRelease() && !o.Judge.Command.Undoes()
}

// namesCronJobs reports whether the run tells of the CronJobs that its selector matches.
func (o *Options) namesCronJobs() bool { return o.Selector != "" && !o.Judge.Command.Undoes() }

func (c *Choice) warnOfCronJobs(names []string) {
	if len(names) == 0 {
		return
	}
	listed := "cronjob/" + strings.Join(names[:min(len(names), mostNamed)], ", cronjob/")
	if len(names) > mostNamed {
		listed += fmt.Sprintf(", and %d more", len(names)-mostNamed)
	}
	c.warn(result.CronJobUntried, "not gated: %s; a CronJob has no pods until it is due", listed)
}

// objectRules allow the reading of the objects that are no workloads. Without a cluster, only the built-in kinds are known.
func (o *Options) objectRules() []access.Rule {
	var rules []access.Rule
	if o.namesCronJobs() {
		rules = append(rules, access.Rule{Why: "Name the CronJobs that are not gated.", Resource: access.CronJobs, Verbs: []string{"list"}})
	}
	if !o.judgesObjects() {
		return rules
	}
	return append(rules,
		access.Read("Wait for load balancers.", access.Services),
		access.Read("Report claims that are not bound.", access.Resource{Name: "persistentvolumeclaims"}),
		access.Read("Report Ingresses with no address. Add such a rule for each custom kind in the release, or it is not judged.",
			access.Resource{Group: "networking.k8s.io", Name: "ingresses"}),
		access.Rule{Why: "Say why an object is not ready.", Resource: access.Events, Verbs: []string{"list"}},
	)
}
