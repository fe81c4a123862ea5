package sanitize

import (
	"encoding/base64"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

const (
	mask = "***"
	// Masking a shorter value would blank out innocent text.
	shortestSecret = 6
	// shortestStart is how much of a secret must be left, before the mark of a cut, to be recognised.
	shortestStart = 4
)

var (
	secretName = regexp.MustCompile(`(?i)` + secretWords + `|auth($|[^o]|oriz)|cookie|dsn|(^|[_-])(key|pass|pwd)$`)
	// settingName matches names such as AUTH_MODE and TOKEN_TTL, which say how a secret is used and do not hold one.
	settingName = regexp.MustCompile(`(?i)(mode|type|method|scheme|provider|enabled|disabled|required|ttl|timeout|expiry|lifetime|length|[_-]file|[_-]dir|name|issuer|audience|host|[_-]port|domain)$`)
	secretField = regexp.MustCompile(`(?i)(` + secretWords + `)$`)
)

// Secrets masks the secret values it has been told of, and anything shaped like a
// credential. What it masks does not depend on the order in which it was told.
// The zero value is ready, and safe for concurrent use.
type Secrets struct {
	mu            sync.RWMutex
	values, names map[string]bool
}

// Add remembers a value that must never be shown, in the forms in which programs print it.
func (s *Secrets) Add(value string) {
	// A log is read a line at a time, so each line is a secret too.
	for _, part := range append(strings.Split(value, "\n"), value) {
		if part = strings.TrimSpace(part); len(part) < shortestSecret {
			continue
		}
		quoted := strconv.Quote(part)
		for _, form := range []string{
			part, Line(part), quoted[1 : len(quoted)-1], url.QueryEscape(part), url.PathEscape(part),
			(&url.URL{Path: part}).EscapedPath(), base64.RawStdEncoding.EncodeToString([]byte(part)),
		} {
			if len(form) >= shortestSecret {
				s.remember(&s.values, form)
			}
		}
	}
}

// AddNamed remembers the value of a variable, argument or header if its name,
// such as DB_PASSWORD, says that it is secret.
func (s *Secrets) AddNamed(name, value string) {
	if IsSecretName(name) {
		s.Add(value)
	}
}

// IsSecretName reports whether a variable, argument or header with that name holds a secret.
func IsSecretName(name string) bool {
	return secretName.MatchString(name) && !settingName.MatchString(name)
}

// AddField remembers the value of an object's field, such as clientSecret. It is stricter
// than AddNamed, since Kubernetes has many harmless fields with names like key.
func (s *Secrets) AddField(name, value string) {
	if len(value) >= shortestSecret && secretField.MatchString(name) {
		s.Add(value)
	}
}

// AddWithin remembers the passwords and tokens inside a setting, such as a database
// URL or a command line, so that they are also masked where they are printed alone.
func (s *Secrets) AddWithin(setting string) {
	for _, found := range findShapes(setting) {
		if value := setting[found.start:found.end]; found.bare && !strings.HasPrefix(value, "$") {
			s.Add(value)
		}
	}
}

// Keep remembers names that the gate shows, such as a workload's or an image's. A value
// that is part of one is public already, and masking it would only make reports unreadable.
func (s *Secrets) Keep(names ...string) {
	for _, name := range names {
		s.remember(&s.names, name)
	}
}

func (s *Secrets) remember(set *map[string]bool, text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if *set == nil {
		*set = map[string]bool{}
	}
	(*set)[text] = true
}

// span is a range of bytes in a text.
type span struct{ start, end int }

// Mask returns text with each secret replaced by asterisks. Call it where text
// leaves the program: by then the most secrets are known, and no rule has to judge masked text.
func (s *Secrets) Mask(text string) string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var secret []span
	for value := range s.values {
		for _, found := range occurrences(text, value) {
			if !isOwnWord(text, found) && !s.isPartOfAName(value) {
				secret = append(secret, found)
			}
		}
	}
	for _, found := range findShapes(text) {
		// In "shop/auth-token: 2 pods", the label is a workload and the rest a sentence.
		if namespace, name, _ := strings.Cut(found.label, "/"); !s.names[namespace] || !s.names[name] {
			secret = append(secret, found.span)
		}
	}
	if len(secret) == 0 {
		return text
	}
	return blank(text, secret)
}

func (s *Secrets) isPartOfAName(value string) bool {
	for name := range s.names {
		if strings.Contains(name, value) {
			return true
		}
	}
	return false
}

// occurrences finds value in text. It also finds its start where the text was
// cut short, which both the gate and the controller do to long messages.
func occurrences(text, value string) []span {
	found := indexAll(text, value)
	for _, cut := range indexAll(text, cutMark) {
		for length := min(len(value)-1, cut.start); length >= shortestStart; length-- {
			if strings.HasSuffix(text[:cut.start], value[:length]) {
				found = append(found, span{cut.start - length, cut.start})
				break
			}
		}
	}
	return found
}

func indexAll(text, part string) []span {
	var found []span
	for from := 0; ; from++ {
		at := strings.Index(text[from:], part)
		if at < 0 {
			return found
		}
		from += at
		found = append(found, span{from, from + len(part)})
	}
}

// blank puts one mask in place of each run of secret bytes. The spans may overlap.
func blank(text string, secret []span) string {
	hidden := make([]bool, len(text))
	set := func(spans []span, hide bool) {
		for _, s := range spans {
			for i := s.start; i < s.end; i++ {
				hidden[i] = hide
			}
		}
	}
	set(secret, true)
	for _, phrase := range judgedPhrases {
		set(indexAll(text, phrase), false)
	}
	set([]span{{0, len(judgedNames.FindString(text))}}, false)
	var masked strings.Builder
	for i := range len(text) {
		if !hidden[i] {
			masked.WriteByte(text[i])
		} else if i == 0 || !hidden[i-1] {
			masked.WriteString(mask)
		}
	}
	return masked.String()
}
