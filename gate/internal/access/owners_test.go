package access

import (
	"strings"
	"testing"
)

func TestOwnedBy(t *testing.T) {
	owns := OwnedBy("ReplicaSet", 1)
	for owner, want := range map[Owner]bool{
		{"ReplicaSet", "web-5d4f"}:     true,
		{"ReplicaSet", "web"}:          false,
		{"ReplicaSet", "web-api-5d4f"}: false,
		{"ReplicaSet", "webby-5d4f"}:   false,
		{"Job", "web-5d4f"}:            false,
	} {
		if got := owns("web", owner); got != want {
			t.Errorf("%v: got %t", owner, got)
		}
	}
}

func TestPodEventsOfAWorkloadWithALongName(t *testing.T) {
	name := strings.Repeat("a", 60)
	owns, pod := PodEvents(2).Owns, Owner{"Pod", name[:58] + "x7k2p"}
	if !owns(name, pod) || owns("b"+name[1:], pod) {
		t.Error("a pod whose name was cut must be recognised by what is left of it")
	}
}
