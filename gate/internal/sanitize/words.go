package sanitize

import (
	_ "embed"
	"regexp"
	"strings"
	"sync"
)

// ownWords lists every word in the program's own texts. TestGoldenOwnWords keeps it complete.
//
//go:embed words.txt
var ownWords string

// commonValues are ordinary words that settings with secret-looking names often hold.
const commonValues = `anonymous authentication bearer connection cookie database default development disabled enabled external header
	internal invalid optional private production public request required session staging strict unable unauthorized`

var ordinaryWords = sync.OnceValue(func() map[string]bool {
	words := map[string]bool{}
	for word := range strings.FieldsSeq(ownWords + commonValues) {
		words[word] = true
	}
	return words
})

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
	return word != "" && ordinaryWords()[strings.ToLower(word[:1])+word[1:]]
}

func isLetter(b byte) bool { return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' }
