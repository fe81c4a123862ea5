package sanitize

import (
	"regexp"
	"slices"
	"strings"
)

// ordinaryWords are never masked, even if a secret has one for its value: the gaps in a report would show which word it is.
var ordinaryWords = slices.Concat(reportWords, commonSettings, sentenceWords)

// reportWords are the verdicts, and the words that most reports are made of.
var reportWords = strings.Fields(`
	passed failed stalled paused aborted superseded unverified unknown warning
	analysis available canary cluster container deployment namespace promoted release revision
	rollback rollout service stable timeout traffic update weight workload
	credential password secret`)

// commonSettings are what settings with secret-looking names often hold.
var commonSettings = strings.Fields(`
	anonymous authentication bearer connection cookie database default development disabled enabled external header
	internal invalid optional private production public request required session staging strict unable unauthorized`)

// sentenceWords follow a label in prose, as in "cannot get token: the server is down", where they are no password.
var sentenceWords = strings.Fields(`
	a an and are at by can cannot context could dial does error exec expired for forbidden from get has in is it its missing must
	needs no not of on open or read set that the this to was with without`)

// judgedPhrases are the words of the controller and the kubelet by which a rule
// recognises a message. They stay even inside a secret, so that the replay of a masked
// recording reaches the same verdict. TestPropertyMaskingKeepsTheVerdict finds a missing one.
var judgedPhrases = []string{
	"to revision", "Initial deploy", "Full promotion requested", "Rollback within window", "Rollback to", "timed out progressing",
	"Traffic weight updated from", "to stable", "assessed Failed", "assessed Error", "error/failed",
	"Failed to pull image", "Readiness probe", "Liveness probe", "Startup probe", `secret "`, `configmap "`, `" not found`,
	"references non-existent secret key", "references non-existent config key",
	"couldn't find key", "failed to sync secret cache", "failed to sync configmap cache", "Unable to attach or mount volumes",
	"pruning confirmation", "sync window",
}

// judgedNames matches the events in which a rule reads a name. They alone tell which image a deleted Job ran.
var judgedNames = regexp.MustCompile(`^(Created pod: [a-z0-9.-]+$|(Pulling|Successfully pulled|Container) image "[\w.:/@-]+")`)

// isOwnWord reports whether the span lies within one ordinary word of the text. A
// secret that is such a word cannot be told from the gate's own use of it.
func isOwnWord(text string, s span) bool {
	for s.start > 0 && isLetter(text[s.start-1]) {
		s.start--
	}
	for s.end < len(text) && isLetter(text[s.end]) {
		s.end++
	}
	word := text[s.start:s.end]
	return word != "" && slices.Contains(ordinaryWords, strings.ToLower(word[:1])+word[1:])
}

func isLetter(b byte) bool { return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' }
