package builtin

import (
	"github.com/OWNER/rollout-gate/gate/internal/judge/rule"
	"github.com/OWNER/rollout-gate/gate/internal/result"
)

// Excused is the nodes of a DaemonSet that the update does not answer for: they
// were down before it, or were added during it. The zero value excuses none.
type Excused struct {
	// Old and New are how many of the nodes in the status are excused, by the revision of their pod.
	Old, New int
	// Ready counts the excused nodes whose pod is ready, and Down those that were down before.
	Ready, Down int
	// Nodes names them all, with the reasons.
	Nodes string
}

// Without returns the view as it would be if the excused nodes did not exist.
func (v View) Without(e Excused) View {
	if e.Nodes == "" {
		return v
	}
	rest := *v.Builtin
	rest.Desired, rest.Pods = rest.Desired-e.Old-e.New, rest.Pods-e.Old-e.New
	rest.Updated, rest.Available = max(rest.Updated-e.New, 0), max(rest.Available-e.Ready, 0)
	v.Builtin = &rest
	return v
}

func (e Excused) warnings() []rule.Warning {
	if e.Nodes == "" {
		return nil
	}
	return []rule.Warning{{Reason: result.NodesLeftOut, Message: "the gate did not wait for the update on " + e.Nodes}}
}
