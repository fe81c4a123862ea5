package reconcile_test

import (
	"testing"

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
