package manifest

import (
	"slices"
	"strings"
)

// releaseHooks holds, by annotation, the hooks that run as part of a release.
// The others run at a test, a rollback, a deletion or a failed sync.
var releaseHooks = map[string][]string{
	"helm.sh/hook":            {"pre-install", "post-install", "pre-upgrade", "post-upgrade"},
	"argocd.argoproj.io/hook": {"PreSync", "Sync", "PostSync"},
}

// Hook reports whether an object is a hook of Helm or Argo CD, and whether a release runs it.
func Hook(fields map[string]any) (isHook, inRelease bool) {
	for annotation, phases := range releaseHooks {
		value := text(fields, "metadata", "annotations", annotation)
		isHook = isHook || value != ""
		for phase := range strings.SplitSeq(value, ",") {
			inRelease = inRelease || slices.ContainsFunc(phases, func(p string) bool { return strings.EqualFold(p, strings.TrimSpace(phase)) })
		}
	}
	return isHook, inRelease
}

func isInstallOnly(fields map[string]any) bool {
	phases := strings.ToLower(text(fields, "metadata", "annotations", "helm.sh/hook"))
	return strings.Contains(phases, "-install") && !strings.Contains(phases, "-upgrade")
}
