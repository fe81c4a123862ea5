package sanitize

import (
	"encoding/base64"
	"encoding/json"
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
	mu sync.RWMutex
	// told holds the values as they were given, and forms all the ways in which they may be printed.
	told  map[string]bool
	forms index
	// names are those given to Keep. allNames holds them one to a line, to search them all at once.
	names    map[string]bool
	allNames strings.Builder
}

// Add remembers a value that must never be shown, in the forms in which programs print it.
func (s *Secrets) Add(value string) { s.add(value, shortestSecret) }

func (s *Secrets) add(value string, shortest int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(value) < shortest || s.told[value] {
		return
	}
	if s.told == nil {
		s.told = map[string]bool{}
	}
	s.told[value] = true
	// A log is read a line at a time, so each line is a secret too.
	for _, part := range append(strings.Split(value, "\n"), value) {
		part = strings.TrimSpace(part)
		if len(part) < shortest {
			continue
		}
		for _, form := range printedForms(part) {
			if len(form) >= shortest {
				s.forms.add(form)
			}
		}
	}
}

// printedForms returns the ways in which programs print a value.
func printedForms(value string) []string {
	unquoted := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	encoded, _ := json.Marshal(value) // a string always encodes
	// Go's JSON escapes <, > and &. Python's escapes all but ASCII, and PHP's a slash too.
	inJSON, inASCII := unquoted(string(encoded)), unquoted(strconv.QuoteToASCII(value))
	quotedJSON := unquoted(strconv.Quote(inJSON))
	return []string{
		value, Line(value), unquoted(strconv.Quote(value)),
		inJSON, inASCII, strings.ReplaceAll(inASCII, "/", `\/`),
		quotedJSON, unquoted(strconv.Quote(quotedJSON)), // kubectl quotes JSON that holds JSON, and once more under -v
		strings.ReplaceAll(value, "'", `'\''`), // a shell under set -x
		url.QueryEscape(value), url.PathEscape(value), (&url.URL{Path: value}).EscapedPath(),
		base64.RawStdEncoding.EncodeToString([]byte(value)),
	}
}

// AddNamed remembers the value of a variable, argument or header if its name,
// such as DB_PASSWORD, says that it is secret.
func (s *Secrets) AddNamed(name, value string) {
	if IsSecretName(name) {
		s.Add(value)
	}
}

// AddEnvironment remembers the secrets among KEY=value pairs. isPath says whether a value names a file
// or a folder, as PWD and GOOGLE_APPLICATION_CREDENTIALS do. Such a value is no secret.
func (s *Secrets) AddEnvironment(env []string, isPath func(string) bool) {
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		if IsSecretName(name) && !isPath(value) {
			s.Add(value)
		}
		s.AddWithin(value)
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
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.names == nil {
		s.names = map[string]bool{}
	}
	for _, name := range names {
		if !s.names[name] {
			s.names[name] = true
			s.allNames.WriteString(name + "\n")
		}
	}
}

// Mask returns text with each secret replaced by asterisks. Call it where text
// leaves the program: by then the most secrets are known, and no rule has to judge masked text.
func (s *Secrets) Mask(text string) string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var secret []span
	for _, found := range s.forms.find(text) {
		if !isOwnWord(text, found.span) && !s.isPartOfAName(found.value) {
			secret = append(secret, found.span)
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
	return !strings.Contains(value, "\n") && strings.Contains(s.allNames.String(), value)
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
