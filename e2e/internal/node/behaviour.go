package node

import (
	"regexp"
	"strings"
	"time"
)

const (
	forever     = 1000 * time.Hour
	retryPeriod = time.Second // of pulls, probes and lookups
	briefFault  = 1500 * time.Millisecond

	// One turn of a crash loop.
	crashUptime = 300 * time.Millisecond
	exitShown   = 100 * time.Millisecond
	backOff     = 700 * time.Millisecond
)

// behaviour is what a tag asks of a container. The zero value is a good one.
type behaviour struct {
	pullFails   time.Duration // how long the image is missing
	pullBackOff bool
	creating    time.Duration
	badConfig   bool

	exit     *exit         // nil if it keeps running
	uptime   time.Duration // of each run that exits
	healthy  time.Duration // from the first start, before any exit
	exitOnce bool

	unready, flaps bool

	overrunsAfter time.Duration // when its pod is evicted for a storage limit of its own; 0 for never
}

// exit is one way for a container to end.
type exit struct {
	code   int32
	reason string
}

var (
	completed  = exit{0, "Completed"}
	crashed    = exit{1, "Error"}
	startError = exit{128, "StartError"}
	oomKilled  = exit{137, "OOMKilled"}
	killed     = exit{137, "Error"}
	terminated = exit{143, "Error"}
)

var tagPattern = regexp.MustCompile(`^([a-z]*)(?:-([^-]+))?`)

func parseBehaviour(tag string, firstOfOwner bool) behaviour {
	match := tagPattern.FindStringSubmatch(tag)
	duration, _ := time.ParseDuration(match[2]) // any other suffix is only a version
	switch match[1] {
	case "slow":
		return behaviour{creating: duration}
	case "missing":
		return behaviour{pullFails: forever, pullBackOff: true}
	case "pullonce":
		return behaviour{pullFails: briefFault}
	case "missingthenconfig":
		return behaviour{pullFails: briefFault, badConfig: true}
	case "onebad":
		if firstOfOwner {
			return behaviour{pullFails: duration, pullBackOff: true}
		}
		return behaviour{creating: duration}
	case "crash":
		return behaviour{exit: &crashed, uptime: crashUptime}
	case "oom":
		return behaviour{exit: &oomKilled, uptime: crashUptime}
	case "crashonce":
		return behaviour{exit: &crashed, uptime: crashUptime, exitOnce: true}
	case "crashafter":
		return behaviour{exit: &crashed, uptime: crashUptime, healthy: duration}
	case "norun":
		return behaviour{exit: &startError}
	case "unready":
		return behaviour{unready: true}
	case "flap":
		return behaviour{flaps: true}
	case "fills":
		return behaviour{overrunsAfter: duration}
	case "pass":
		return behaviour{exit: &completed, uptime: duration}
	case "fail":
		return behaviour{exit: &crashed, uptime: duration}
	}
	return behaviour{}
}

func tagOf(image string) string {
	image, _, _ = strings.Cut(image, "@")
	_, tag, _ := strings.Cut(image[strings.LastIndex(image, "/")+1:], ":")
	return tag
}
