package sanitize

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const (
	mask = "***"
	// Masking a shorter value would blank out innocent text.
	shortestSecret = 6
	secretWords    = `password|passwd|secret|token|credential|api[_-]?key|access[_-]?key|private[_-]?key`
)

var (
	secretName = regexp.MustCompile(`(?i)` + secretWords + `|auth|cookie|dsn|(^|[_-])(key|pass|pwd)$`)
	// A pattern runs only on text that holds one of its hints: they are slow.
	shapes = []struct {
		hints   []string
		pattern *regexp.Regexp
		keep    string
	}{
		{[]string{"://"}, regexp.MustCompile(`(://)[^/\s"'@]+@`), "${1}" + mask + "@"},
		// Metric providers quote the URL that they called, arguments filled in.
		{[]string{"://"}, regexp.MustCompile(`(https?://[^\s"'?]+\?)[^\s"'\\]+`), "${1}" + mask},
		{[]string{"bearer", "basic"}, regexp.MustCompile(`(?i)\b(bearer +|authorization"?: *"?basic +)[\w.~+/=-]{8,}`), "${1}" + mask},
		{
			[]string{"passw", "secret", "token", "credential", "key"},
			regexp.MustCompile(`(?i)((?:` + secretWords + `)(?:=\\?"?|\\?": *\\?"))[^\s"'&,\\]+`), "${1}" + mask,
		},
		{[]string{"eyj"}, regexp.MustCompile(`\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+`), mask},
	}
)

// Secrets masks the secret values it has been told of, and anything shaped
// like a credential. The zero value is ready, and safe for concurrent use.
type Secrets struct {
	mu     sync.RWMutex
	values []string // longest first, so that one holding another goes whole
}

// Add remembers a value that must never be shown.
func (s *Secrets) Add(value string) {
	if len(value) < shortestSecret {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	at, known := slices.BinarySearchFunc(s.values, value, func(a, b string) int {
		return cmp.Or(len(b)-len(a), strings.Compare(a, b))
	})
	if !known {
		s.values = slices.Insert(s.values, at, value)
	}
}

// AddNamed remembers value if its name, such as DB_PASSWORD, says it is secret.
func (s *Secrets) AddNamed(name, value string) {
	if len(value) >= shortestSecret && secretName.MatchString(name) {
		s.Add(value)
	}
}

// Mask returns text with secrets replaced by asterisks.
func (s *Secrets) Mask(text string) string {
	s.mu.RLock()
	for _, value := range s.values {
		text = strings.ReplaceAll(text, value, mask)
	}
	s.mu.RUnlock()
	lower := strings.ToLower(text)
	for _, shape := range shapes {
		if slices.ContainsFunc(shape.hints, func(hint string) bool { return strings.Contains(lower, hint) }) {
			text = shape.pattern.ReplaceAllString(text, shape.keep)
		}
	}
	return text
}
