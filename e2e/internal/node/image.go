package node

import (
	"fmt"

	"github.com/distribution/reference"
	corev1 "k8s.io/api/core/v1"
)

// pull reports whether the container's image is on the node.
func (c *container) pull(b behaviour) bool {
	if c.pulled {
		return true
	}
	if c.firstTry.IsZero() {
		c.firstTry = c.pod.now
	}
	image := c.spec.Image
	name, err := reference.ParseDockerRef(image)
	if err != nil {
		message := fmt.Sprintf("Failed to apply default image tag %q: couldn't parse image name %q: %v", image, image, err)
		c.wait(invalidImageName, message)
		c.pod.keepWarning(c, "InspectFailed", message)
		c.pod.keepWarning(c, "Failed", "Error: "+invalidImageName)
		return false
	}
	if c.pod.before(c.firstTry.Add(b.pullFails)) {
		c.failPull(b, name.String())
		return false
	}
	if c.pod.before(c.firstTry.Add(b.creating)) {
		return false
	}
	c.pulled = true
	c.announcePull()
	c.pod.event(c, corev1.EventTypeNormal, "Pulled", fmt.Sprintf("Successfully pulled image %q in 412ms (412ms including waiting)", image))
	return true
}

func (c *container) announcePull() {
	c.pod.event(c, corev1.EventTypeNormal, "Pulling", fmt.Sprintf("Pulling image %q", c.spec.Image))
}

func (c *container) failPull(b behaviour, fullName string) {
	failed := c.waitingFor(errImagePull)
	if failed && !b.pullBackOff {
		return
	}
	if (failed || c.waitingFor(imagePullBackOff)) && c.pod.before(c.since.Add(retryPeriod)) {
		return
	}
	if failed {
		// Many kubelets drop the registry's answer here, so a reader must remember it.
		message := fmt.Sprintf("Back-off pulling image %q", c.spec.Image)
		c.wait(imagePullBackOff, message)
		c.pod.event(c, corev1.EventTypeNormal, "BackOff", message)
	} else {
		c.announcePull()
		answer := fmt.Sprintf("rpc error: code = NotFound desc = failed to pull and unpack image %[1]q: "+
			"failed to resolve reference %[1]q: %[1]s: not found", fullName)
		c.wait(errImagePull, answer)
		c.pod.event(c, corev1.EventTypeWarning, "Failed", fmt.Sprintf("Failed to pull image %q: %s", c.spec.Image, answer))
	}
	c.pod.event(c, corev1.EventTypeWarning, "Failed", "Error: "+c.status.State.Waiting.Reason)
	c.pod.before(c.since.Add(retryPeriod))
}
