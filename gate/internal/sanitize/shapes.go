package sanitize

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

const (
	secretWords = `password|passwd|passphrase|secret|token|credential|(?:api|access|private|secret)[_-]?key`
	// label is the name before a value, as in DB_PASSWORD=x.
	label = `(?P<label>[\w./-]*(?:` + secretWords + `|[_.-]pwd|[_.-]pass|(?-i:_KEY)|(?:encryption|signing|master)[_-]?key))`
	// A quoted value ends at its quote, or with the line if it was cut short. It may be quoted inside another quotation.
	quotedValue = `\\"(?P<secret>[^"\\\n]+)|"(?P<secret>(?:[^"\\\n]|\\.)+)|'(?P<secret>[^'\n]+)`
	plainValue  = `(?P<secret>[^\s"'\\&,][^\s"'\\]*[^\s"'\\&,]|[^\s"'\\&,])`
	// jsonQuote is a quotation mark of JSON, which may stand inside other JSON.
	jsonQuote = `\\*"`
	// beforeHost is the @ that ends a URL's password, and not that of an image's @sha256: digest.
	beforeHost = `@(?:[^s]|s[^h]|sh[^a]|sha\D|$)`
)

var labelHints = []string{"pass", "pwd", "secret", "token", "credential", "key"}

// shape is a form in which credentials appear. Its pattern's group "secret" is the credential.
type shape struct {
	// The pattern runs only on text that holds one of the hints, in lower case: patterns are slow.
	hints   []string
	pattern func() *regexp.Regexp
	// bare is set if the group holds a password or token and nothing else.
	bare bool
	// prose is set if an ordinary sentence can have this form, as "cannot get token: the server is down" has.
	prose bool
}

var shapes = []shape{
	// A URL's user and password. Programs print passwords unescaped, so one may hold / or @.
	{hints: []string{"://"}, pattern: lazy(`://(?P<secret>[^/\s"'@]+)@`)},
	{hints: []string{"://"}, pattern: lazy(`://(?P<secret>[^/\s"':]*:[^\s"]+)` + beforeHost)},
	{hints: []string{"://"}, pattern: lazy(`://[^/\s"':]*:(?P<secret>[^\s"]+)` + beforeHost), bare: true},
	{hints: []string{"://"}, pattern: lazy(`://(?P<secret>[^/\s"':]*:\d*[^\s"/\d][^\s"]*)\.\.\.(?:\s|$)`)},
	// The data source name of Go's MySQL driver.
	{hints: []string{"@tcp", "@unix("}, pattern: lazy(`[\w.-]+:(?P<secret>\S+)@(?:tcp[46]?|unix)\(`), bare: true},
	// Metric providers quote the URL that they called, with the arguments filled in.
	{hints: []string{"://"}, pattern: lazy(`\w://[^\s"'?]+\?(?P<secret>[^\s"'\\]+)`)},
	// The controller's summary of a failed metric lives on in events, after the run that names its secret arguments.
	{hints: []string{" assessed "}, pattern: lazy(` assessed [^\n]*?\w://[^/\s"]+/(?P<secret>[^\s"\\]+)`)},
	{hints: []string{"bearer", "basic"}, pattern: lazy(`(?i)\b(?:bearer +|authorization"?: *"?basic +)(?P<secret>[\w.~+/=-]{8,})`), bare: true, prose: true},
	{hints: []string{"authorization"}, pattern: lazy(`(?i)authorization["']?: *["'\[]?(?:token|api-?key|bearer|basic) +(?P<secret>[\w.~+/=-]+)`), bare: true, prose: true},
	// kubectl quotes a manifest in its errors: an env variable in JSON or as Go prints a map, and a Secret's data.
	{hints: []string{`"value`}, pattern: lazy(`(?i)` + label + `",\s*"value":\s*"(?P<secret>(?:[^"\\]|\\.)+)`), bare: true},
	{hints: []string{`"value`}, pattern: lazy(`(?i)` + label + `\\",\\"value\\":\\"(?P<secret>(?:[^"\\]|\\\\\\.|\\[^"])+)`)},
	{hints: []string{`"value`, " value:"}, pattern: lazy(`(?i)name"?:"?` + label + `"? "?value"?:(?P<secret>[^\]]+)`)},
	{hints: []string{`kind":"secret"`, `kind\":\"secret\"`}, pattern: lazy(`"(?:data|stringData)` + jsonQuote + `:\{(?P<secret>(?:[^{}]|\{[^{}]*\})+)`)},
	// A shell under set -x shows the command that asks for a mask, before it has run.
	{hints: []string{"add-mask"}, pattern: lazy(`(?i)add-mask(?:::|\])(?P<secret>.+)`)},
	{hints: labelHints, pattern: lazy(`(?i)` + label + `(?:=` + plainValue + `|(?:\\?["'])? *(?:=>?|:) *(?:` + quotedValue + `))`), bare: true},
	{hints: labelHints, pattern: lazy(`(?i)` + label + `(?::| +=) +` + plainValue), bare: true, prose: true},
	{hints: labelHints, pattern: lazy(`(?i)(?:^|[\s"'\[])--?` + label + ` +(?:` + quotedValue + `|(?P<secret>[^\s"'\\-][^\s"'\\]*))`), bare: true, prose: true},
	{hints: []string{"eyj"}, pattern: lazy(`\b(?P<secret>eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)`), bare: true},
	{hints: []string{"private key"}, pattern: lazy(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----(?P<secret>.*?)(?:-----END|$)`)},
	// The same in base64, as a kubeconfig holds it.
	{hints: []string{"ls0tls1crudjti"}, pattern: lazy(`(?P<secret>LS0tLS1CRUdJTi[\w+/=]+)`)},
	// YAML takes an unquoted value that begins with * for a reference, and its error quotes the rest.
	{hints: []string{"unknown anchor"}, pattern: lazy(`unknown anchor '(?P<secret>[^']+)'`)},
}

// lazy compiles a pattern when it is first used. Most runs use none, and the gate should start quickly.
func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// credential is one match of a shape.
type credential struct {
	span
	// label is the name before the value, in a shape that a sentence can have too. It begins at labelStart.
	label      string
	labelStart int
	bare       bool
}

func findShapes(text string) []credential {
	var found []credential
	lower := strings.ToLower(text)
	for _, s := range shapes {
		if !slices.ContainsFunc(s.hints, func(hint string) bool { return strings.Contains(lower, hint) }) {
			continue
		}
		pattern := s.pattern()
		for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
			c := credential{bare: s.bare}
			for group, name := range pattern.SubexpNames() {
				switch start, end := match[2*group], match[2*group+1]; {
				case start < 0:
				case name == "secret":
					c.span = span{start, end}
				case name == "label" && s.prose:
					c.label, c.labelStart = text[start:end], start
				}
			}
			isSentence := s.prose && continuesSentence(text, c.span)
			if !isSentence && !c.isDiagnosis(text) {
				found = append(found, c)
			}
		}
	}
	return found
}

// continuesSentence reports whether the span is an ordinary word with more words after it.
func continuesSentence(text string, s span) bool {
	word := strings.TrimRight(text[s.start:s.end], ":;.")
	return isOwnWord(word, span{0, len(word)}) && strings.HasPrefix(text[s.end:], " ")
}

var (
	// plainNoun is a label that ends a sentence. A password is not among them, because it may be a word itself.
	plainNoun = regexp.MustCompile(`(?i)^(token|secret|credential)$`)
	// errorCode is an HTTP status, or one link in a chain of errors, such as "x509:".
	errorCode = regexp.MustCompile(`^([1-5]\d\d[.:;)]?|[a-z]+\d{1,3}:|(YES|NO)\))$`)
	// errorName is made of words: "expired", "AccessDenied:" or "invalid_grant".
	errorName = regexp.MustCompile(`^[A-Za-z][a-z]+([A-Z_][a-z]+)*[.:;]?$`)
	failure   = regexp.MustCompile(`(?i)\b(cannot|can't|could not|couldn't|unable|fail|error|invalid|missing)`)
)

// isDiagnosis reports whether what follows the label is the cause of an error, as in "cannot fetch token: 401".
func (c credential) isDiagnosis(text string) bool {
	before, value := text[:c.labelStart], text[c.start:c.end]
	endsASentence := c.label != "" && strings.HasSuffix(before, " ") && strings.HasPrefix(text[c.labelStart+len(c.label):], ": ")
	if !endsASentence {
		return false
	}
	if errorCode.MatchString(value) {
		return true
	}
	if !errorName.MatchString(value) {
		return false
	}
	if strings.HasSuffix(value, ":") {
		return true
	}
	return plainNoun.MatchString(c.label) && failure.MatchString(before)
}
