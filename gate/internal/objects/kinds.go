package objects

import (
	"slices"
	"strings"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

type rule func(*model.ObjectStatus) standing

// rules holds the kinds that the general rule would get wrong. docs/reference/objects.md has the same table.
// The operator of such a kind is known to write a status, so an object that has none is not ready.
var rules = map[model.Kind]rule{
	"PersistentVolumeClaim":     claim,
	"Pod":                       pod,
	"Service":                   service,
	"Ingress.networking.k8s.io": ingress,

	"CustomResourceDefinition.apiextensions.k8s.io": definition,

	"Gateway.gateway.networking.k8s.io":   gateway,
	"HTTPRoute.gateway.networking.k8s.io": route,
	"GRPCRoute.gateway.networking.k8s.io": route,
	"TLSRoute.gateway.networking.k8s.io":  route,
	"TCPRoute.gateway.networking.k8s.io":  route,
	"UDPRoute.gateway.networking.k8s.io":  route,

	"Certificate.cert-manager.io":        certificate,
	"ExternalSecret.external-secrets.io": externalSecret,
	"ScaledObject.keda.sh":               scaledObject,
	"Service.serving.knative.dev":        knativeService,
}

// builtinGroups are those of Kubernetes itself. Their kinds have no Ready condition, so only those in rules are read.
var builtinGroups = []string{
	"", "apps", "autoscaling", "batch", "policy",
	"admissionregistration.k8s.io", "certificates.k8s.io", "coordination.k8s.io", "discovery.k8s.io", "flowcontrol.apiserver.k8s.io",
	"networking.k8s.io", "node.k8s.io", "rbac.authorization.k8s.io", "resource.k8s.io", "scheduling.k8s.io", "storage.k8s.io",
}

// qualifiedKind tells a Service from a Service.serving.knative.dev.
func qualifiedKind(ref model.ObjectRef) model.Kind {
	if ref.Group() == "" {
		return model.Kind(ref.Kind)
	}
	return model.Kind(ref.Kind + "." + ref.Group())
}

// isRead reports whether the gate would read the object's status, if its kind has one.
func isRead(ref model.ObjectRef) bool {
	return hasOwnRule(ref) || !slices.Contains(builtinGroups, ref.Group())
}

func hasOwnRule(ref model.ObjectRef) bool { return rules[qualifiedKind(ref)] != nil }

func isRoute(ref model.ObjectRef) bool {
	return ref.Group() == "gateway.networking.k8s.io" && strings.HasSuffix(ref.Kind, "Route")
}

// altersRouting reports whether the release has changed or removed something that a route can name.
func altersRouting(o model.ReleaseObject) bool {
	named := []model.Kind{"Service", "Gateway.gateway.networking.k8s.io", "ReferenceGrant.gateway.networking.k8s.io"}
	altered := o.Effect == model.Removed || (o.Effect == model.Changed && !o.OnlyLabels)
	return altered && slices.Contains(named, qualifiedKind(o.ObjectRef))
}

// assess applies the rule of the object's kind. o is nil if the cluster has no such object.
func assess(ref model.ObjectRef, o *model.ObjectStatus) standing {
	gone := o == nil || o.Deleting
	switch {
	case gone && hasOwnRule(ref):
		return is(notReady, "does not exist, or is being deleted")
	case gone:
		return is(doubtful, "does not exist, or is being deleted") // some operators delete an object once its work is done
	}
	judge := general
	if hasOwnRule(ref) {
		judge = rules[qualifiedKind(ref)]
	}
	s := judge(o)
	if o.Suspended && (s.state == notReady || s.state == silent) {
		return is(doubtful, "is set to ignore changes, and %s", s.message)
	}
	return s
}

// claim never waits. A claim may stay Pending until its first pod is scheduled, and a workload whose pod waits for it holds the release up.
func claim(o *model.ObjectStatus) standing {
	switch o.Phase {
	case "Bound":
		return is(ready, "is Bound")
	case "Lost":
		return is(failed, "has lost its volume")
	}
	return is(doubtful, "is Pending, which holds up only a pod that mounts it")
}

func pod(o *model.ObjectStatus) standing {
	switch {
	case o.Phase == "Failed":
		return is(failed, "has failed")
	case o.Phase == "Succeeded":
		return is(ready, "has succeeded")
	case isTrue(find(o.Conditions, model.ConditionReady)):
		return is(ready, "has Ready=True")
	}
	return is(notReady, "is %s, and not ready", o.Phase)
}

func service(o *model.ObjectStatus) standing {
	switch {
	case !o.LoadBalancer:
		return is(unjudgeable, "has no status, since it is no load balancer")
	case !o.HasAddress:
		return is(notReady, "is a load balancer with no address")
	}
	return is(ready, "has an address")
}

// ingress never waits, because some controllers never write the address.
func ingress(o *model.ObjectStatus) standing {
	if !o.HasAddress {
		return is(doubtful, "has no address; some ingress controllers never report one")
	}
	return is(ready, "has an address")
}

func definition(o *model.ObjectStatus) standing {
	names, established := find(o.Conditions, model.ConditionNamesAccepted), find(o.Conditions, model.ConditionEstablished)
	switch {
	case isFalse(names):
		return is(failed, "has %s", quote(names))
	case !isTrue(established):
		return is(notReady, "is not established")
	}
	return is(ready, "is established")
}

func gateway(o *model.ObjectStatus) standing {
	all := worse(wantAll(o, o.Conditions, model.ConditionAccepted), wantAll(o, o.Conditions, model.ConditionProgrammed))
	for _, listener := range o.Parts {
		if len(listener.Conditions) > 0 { // not every controller reports on each listener
			all = worse(all, ofPart(o, listener, model.ConditionProgrammed, model.ConditionAccepted, model.ConditionResolvedRefs))
		}
	}
	return all
}

// route looks at ResolvedRefs too, since a route to a Service that does not exist is still accepted.
func route(o *model.ObjectStatus) standing {
	if len(o.Parts) == 0 {
		return is(doubtful, "has no parentRefs, so it gets no traffic")
	}
	all := is(ready, "is accepted by each of its parents")
	for _, parent := range o.Parts {
		if len(parent.Conditions) == 0 {
			return is(notReady, "has no status from %s, which may not exist", parent.Name)
		}
		all = worse(all, ofPart(o, parent, model.ConditionAccepted, model.ConditionResolvedRefs))
	}
	return all
}

func ofPart(o *model.ObjectStatus, part model.ObjectPart, types ...string) standing {
	s := wantAll(o, part.Conditions, types...)
	return is(s.state, "%s, for %s", s.message, part.Name)
}

// certificate fails at once if issuing has, since cert-manager tries again only an hour later.
func certificate(o *model.ObjectStatus) standing {
	s, issuing := wantAll(o, o.Conditions, model.ConditionReady), find(o.Conditions, model.ConditionIssuing)
	if s.state == notReady && isFalse(issuing) && isFresh(o, issuing) {
		return is(failed, "has %s", quote(issuing))
	}
	return s
}

// externalSecret goes by the generation of its last successful sync.
func externalSecret(o *model.ObjectStatus) standing {
	return wantAll(o, o.Conditions, model.ConditionReady)
}

func scaledObject(o *model.ObjectStatus) standing {
	s := wantAll(o, o.Conditions, model.ConditionReady)
	paused, fallback := find(o.Conditions, model.ConditionPaused), find(o.Conditions, model.ConditionFallback)
	switch {
	case isTrue(paused):
		return is(doubtful, "has %s", quote(paused))
	case isTrue(fallback) && s.state != notReady: // a broken trigger brings the fallback on too
		return is(doubtful, "has %s", quote(fallback))
	}
	return s
}

// knativeService has Ready=Unknown while it works, so False is final.
func knativeService(o *model.ObjectStatus) standing {
	c := find(o.Conditions, model.ConditionReady)
	if isFalse(c) && isFresh(o, c) {
		return is(failed, "has %s", quote(c))
	}
	return wantAll(o, o.Conditions, model.ConditionReady)
}
