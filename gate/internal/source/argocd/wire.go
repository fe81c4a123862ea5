package argocd

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

var commitID = regexp.MustCompile(`^[0-9a-f]{7,64}$`)

// IsCommit reports whether the text is a commit's SHA, whole or abbreviated.
func IsCommit(text string) bool { return commitID.MatchString(text) }

// sameCommit allows for abbreviation, which Argo CD keeps if targetRevision has it.
func sameCommit(a, b string) bool {
	return IsCommit(a) && IsCommit(b) && (strings.HasPrefix(a, b) || strings.HasPrefix(b, a))
}

// application holds the fields of an Application that the gate reads.
type application struct {
	Metadata  metadata
	Spec      appSpec
	Operation *operation
	Status    struct {
		Sync struct {
			revisions
			Status string
			// ComparedTo is the spec that the rest of the status is about.
			ComparedTo sourceList
		}
		ControllerNamespace string
		Conditions          []struct{ Type, Message string }
		Resources           []struct {
			objectKey
			Status                string
			Hook, RequiresPruning bool
		}
		History        []pastSync
		OperationState *struct {
			Operation      operation
			Phase, Message string
			RetryCount     int
			SyncResult     *struct {
				revisions
				sourceList
				Resources []struct {
					objectKey
					Status, Message, HookType, HookPhase, SyncPhase string
				}
			}
		}
	}
}

type metadata struct {
	Name, Namespace     string
	Labels, Annotations map[string]string
	OwnerReferences     []struct{ Kind, Name string }
}

// isCompared reports whether Argo CD has compared the cluster with the app's present sources.
func (a *application) isCompared() bool {
	sync := a.Status.Sync
	ofOtherSources := len(sync.ComparedTo.sources()) > 0 && a.Spec.SourceHydrator == nil &&
		sync.ComparedTo.describe(nil) != a.Spec.describe(nil)
	return (sync.Status == "Synced" || sync.Status == "OutOfSync") && !ofOtherSources
}

// pastSync is an entry of an app's history.
type pastSync struct {
	revisions
	sourceList
	DeployedAt time.Time
}

type operation struct {
	Sync struct {
		revisions
		sourceList
		SyncOptions  []string
		DryRun       bool
		Resources    []struct{}
		SyncStrategy struct{ Apply *struct{} }
	}
}

// revisions has one field for an app with one source, and the other for an app with several.
type revisions struct {
	Revision  string
	Revisions []string
}

func (r revisions) of(source int) string {
	if source < len(r.Revisions) {
		return r.Revisions[source]
	}
	return r.Revision
}

func (r revisions) all() []string {
	if len(r.Revisions) > 0 {
		return r.Revisions
	}
	return []string{r.Revision}
}

type objectKey struct{ Group, Kind, Namespace, Name string }

func (k objectKey) name() model.ObjectName {
	return model.ObjectName{Kind: k.Kind, Namespace: k.Namespace, Name: k.Name}
}

// tree is Argo CD's cached list of an app's objects, and of all that they own.
type tree struct{ Nodes []node }

type node struct {
	objectKey
	Version, UID, ResourceVersion string
	ParentRefs                    []struct{ Kind, Name, UID string }
	CreatedAt                     time.Time
	Info                          []struct{ Name, Value string }
}

// find returns the node of an object that exists, or nil.
func (t tree) find(key objectKey) *node {
	if at := slices.IndexFunc(t.Nodes, func(n node) bool { return n.objectKey == key && n.UID != "" }); at >= 0 {
		return &t.Nodes[at]
	}
	return nil
}

// below returns all that the object with that UID owns, at any depth.
func (t tree) below(uid string) []node {
	var found []node
	owners := map[string]bool{uid: true}
	for grew := uid != ""; grew; {
		grew = false
		for _, n := range t.Nodes {
			for _, parent := range n.ParentRefs {
				if owners[parent.UID] && !owners[n.UID] {
					owners[n.UID], grew, found = true, true, append(found, n)
				}
			}
		}
	}
	slices.SortFunc(found, func(a, b node) int { return strings.Compare(a.Name, b.Name) })
	return found
}

// podsOf returns the pods of a Job, newest first, or the pod itself.
func (t tree) podsOf(key objectKey) []node {
	owner := t.find(key)
	if owner == nil {
		return nil
	}
	pods := slices.DeleteFunc(append(t.below(owner.UID), *owner), func(n node) bool { return n.Kind != "Pod" })
	slices.SortStableFunc(pods, func(a, b node) int { return b.CreatedAt.Compare(a.CreatedAt) })
	return pods
}

// cannotStart reports whether the tree shows a pod that the kubelet does not start.
func (n node) cannotStart() bool {
	for _, info := range n.Info {
		reason := strings.TrimPrefix(info.Value, "Init:")
		if info.Name == "Status Reason" && slices.Contains([]string{"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "CreateContainerConfigError"}, reason) {
			return true
		}
	}
	return false
}
