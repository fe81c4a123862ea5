package reconcile_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/expect"
	"github.com/OWNER/rollout-gate/gate/internal/judge"
	"github.com/OWNER/rollout-gate/gate/internal/model"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

func (c *cluster) expectImages(refs ...string) {
	for _, ref := range refs {
		image, err := expect.ParseImage(ref)
		if err != nil {
			c.t.Fatal(err)
		}
		c.options.Expect.Images = append(c.options.Expect.Images, image)
	}
}

func TestEachImageAppliesToTheRolloutThatUsesItsRepository(t *testing.T) {
	c := promoting(t)
	c.expectImages("shop/web:v2", "shop/api:v3")
	c.pausedAtHalf()
	api := c.canary("api", setWeight(50), manualPause).deploy("v2").goTo(0)
	c.at(minute, func() { api.deploy("v3").goTo(0) })
	c.run().ends(result.Completed).wrote(due{model.Promote, 0}, due{model.Promote, minute})
	if len(c.writes) == 2 && (c.writes[0].name != "web" || c.writes[1].name != "api") {
		t.Errorf("got %+v", c.writes)
	}
}

// An image that no Rollout uses may be a typing mistake, so no update is known to be the user's.
func TestNothingIsWrittenWhileAnImageFitsNoRollout(t *testing.T) {
	c := promoting(t)
	c.options.OnFailure, c.options.SyncTimeout = judge.FailureRollback, 2*minute
	c.expectImages("shop/wbe:v2")
	c.pausedAtHalf()
	c.canary("api", setWeight(50), manualPause).stuck()
	o := c.run().wroteNothing().said("no Rollout uses the repository of the expected image shop/wbe:v2")
	if web, api := o.Rollouts[0].Reason, o.Rollouts[1].Reason; web != result.AwaitingPromotion || api != result.PodsNotReady {
		t.Errorf("got %s and %s", web, api)
	}
}

func TestImageThatFitsNoRolloutIsNoPass(t *testing.T) {
	c := newCluster(t)
	c.expectImages("shop/wbe:v1")
	c.canary("web")
	c.canary("api")
	c.run().ends(result.UpdateNotSynced).at(c.options.SyncTimeout)
}

func TestWritesBeginOnceTheLastImageIsPlaced(t *testing.T) {
	c := promoting(t)
	c.expectImages("shop/web:v2", "shop/proxy:v9")
	c.pausedAtHalf()
	api := c.canary("api")
	c.at(minute, func() {
		api.deploy("v2").complete()
		api.rollout.Template.Containers = append(api.rollout.Template.Containers, model.Container{Name: "proxy", Image: "shop/proxy:v9"})
	})
	c.run().ends(result.Completed).wrote(due{model.Promote, minute})
}

func TestAnnotationStillNamesTheUpdateWhenAnImageFitsNoRollout(t *testing.T) {
	c := promoting(t)
	c.expectImages("shop/wbe:v2")
	release := map[string]string{"release": "42"}
	c.options.Expect.Annotations, c.options.SyncTimeout = release, minute
	web := c.canary("web", setWeight(50), manualPause).deploy("v2")
	web.rollout.Annotations, c.canary("api").rollout.Annotations = release, release
	c.at(2*minute, func() { web.goTo(0) })
	c.run().ends(result.UpdateNotSynced).wrote(due{model.Promote, 2 * minute})
}

// The Rollout that is listed first must not be promoted before it is known whose the images are.
func TestNothingIsPromotedBeforeEveryRolloutIsListed(t *testing.T) {
	c := promoting(t)
	c.expectImages("shop/api:v1")
	c.pausedAtHalf()
	c.canary("api").listDelay = 20 * second
	c.run().ends(result.Completed).wrote(due{model.Promote, 40 * second})
	if slices.ContainsFunc(c.lines, func(l line) bool { return strings.Contains(l.Text, "no Rollout uses") }) {
		t.Error("it says that no Rollout uses the image, before it has seen them all")
	}
}

func TestSyncTimeoutDoesNotRunOutBeforeEveryRolloutIsListed(t *testing.T) {
	c := promoting(t)
	c.options.SyncTimeout = 10 * second
	c.expectImages("shop/api:v1")
	c.pausedAtHalf()
	c.canary("api").listDelay = 20 * second
	c.run().ends(result.Completed).wrote(due{model.Promote, 40 * second})
}

func TestTimeoutEndsTheWaitForAnImage(t *testing.T) {
	c := newCluster(t)
	c.options.Timeout = minute
	c.expectImages("shop/wbe:v1")
	c.canary("web")
	c.canary("api")
	c.run().ends(result.UpdateNotSynced).at(minute)
}

func TestSingleRolloutWaitsForAnImageOfAnotherRepository(t *testing.T) {
	c := promoting(t)
	c.expectImages("shop/wbe:v2")
	c.pausedAtHalf()
	if o := c.run().wroteNothing(); o.Rollouts[0].Reason != result.UpdateNotSynced {
		o.failf("the Rollout's reason is %s", o.Rollouts[0].Reason)
	}
}

func TestManifestStillNamesTheUpdateWhenAnImageFitsNoRollout(t *testing.T) {
	c := promoting(t)
	c.expectImages("shop/wbe:v2")
	c.pausedAtHalf().inManifest = true
	c.canary("api")
	c.run().ends(result.UpdateNotSynced).wrote(due{model.Promote, 0})
}

func TestRolloutIsJudgedAnewWhenItGainsAnImage(t *testing.T) {
	c := newCluster(t)
	c.options.OnFailure, c.options.ProgressDeadline = judge.FailureAbort, deadline
	c.expectImages("shop/web:v1", "shop/api:v1", "shop/proxy:v9")
	web := c.canary("web", setWeight(50), manualPause)
	web.inManifest = true
	c.canary("api")
	c.at(minute, func() {
		web.stuck()
		web.rollout.Template.Containers = []model.Container{{Name: "app", Image: "shop/web:v1"}, {Name: "proxy", Image: "shop/proxy:v9"}}
	})
	c.run().ends(result.PodsNotReady).wrote(due{model.Abort, minute + deadline})
}

func TestRolloutWhoseTemplateIsForbiddenIsNotPromoted(t *testing.T) {
	c := promoting(t)
	c.forbidden = []model.Collection{model.Workloads}
	c.expectImages("shop/api:v1")
	c.canary("web", setWeight(50), manualPause).useWorkloadRef().deploy("v2").goTo(0)
	c.canary("api")
	c.run().ends(result.Forbidden).wroteNothing()
}

func TestMissingRolloutGetsItsImageOnceItIsCreated(t *testing.T) {
	c := promoting(t)
	c.expectImages("shop/web:v2")
	web := c.pausedAtHalf()
	web.deleted = true
	c.canary("api")
	c.at(minute, func() { web.deleted = false })
	c.run().ends(result.Completed).wrote(due{model.Promote, minute})
}

// Only gaining an image starts the judging anew. Any other change of the containers is a newer update.
func TestNewerUpdateWithTheSameImageIsNotPromoted(t *testing.T) {
	c := promoting(t)
	c.expectImages("shop/web:v2", "shop/api:v1")
	web := c.canary("web", setWeight(50), manualPause).deploy("v2")
	c.canary("api")
	c.at(minute, func() {
		web.deploy("v3").goTo(0)
		web.rollout.Template.Containers = []model.Container{{Name: "renamed", Image: "shop/web:v2"}}
	})
	c.run().ends(result.NewerUpdate).wroteNothing()
}

func TestWaitForAnImageNamesItForEachRollout(t *testing.T) {
	c := newCluster(t)
	c.expectImages("shop/wbe:v1")
	c.canary("web")
	c.canary("api")
	c.run().said("waiting: expected image shop/wbe:v1")
}

// The release may change a workload that no expectation fits, so what that holds beforehand is not judged.
func TestWorkloadWithNoExpectationIsJudgedOnceTheReleaseHasCome(t *testing.T) {
	c := newCluster(t)
	c.options.Strict, c.options.OnFailure, c.options.SyncTimeout = true, judge.FailureAbort, time.Hour
	c.expectImages("shop/web:v2")
	web, api := c.canary("web"), c.canary("api", setWeight(50), manualPause).stuck()
	c.at(15*minute, func() { api.deploy("v3").complete() })
	c.at(15*minute+second, func() { web.deploy("v2").complete() })
	o := c.run().endsAs(result.Passed).wroteNothing()
	if got := o.Rollouts[1].Images; !slices.Equal(got, []string{"shop/api:v3"}) {
		t.Errorf("judged %v", got)
	}
}
