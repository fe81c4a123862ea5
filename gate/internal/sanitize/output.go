package sanitize

import (
	"regexp"
	"slices"
	"strings"
)

var (
	maskCommand   = regexp.MustCompile(`(?i)^\s*::add-mask::(.*)|##\[add-mask\](.*)`)
	commandEscape = strings.NewReplacer("%0D", "\r", "%0A", "\n", "%25", "%")

	keyBegins = regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY`)
	keyEnds   = regexp.MustCompile(`-----END [A-Z ]*PRIVATE KEY`)
	// keyBody allows for a logger's prefix. Only a key's last line is short, and it follows a long one.
	keyBody, keyTail = regexp.MustCompile(`[A-Za-z0-9+/]{40,}=*`), regexp.MustCompile(`[A-Za-z0-9+/]+=*\s*$`)
)

// Output follows what one program prints, for the secrets that no single line gives away.
type Output struct {
	Secrets *Secrets
	// PassOn, if set, gets each value that the program asks a CI runner to mask.
	PassOn func(value string)

	// inKey is set between the first and last line of a private key, and inBody after a line of its base64.
	inKey, inBody bool
}

// Line takes the program's next line, and returns it without any part of a private key.
// It learns a value that is given to ::add-mask::. The line must still go through Mask.
func (o *Output) Line(line string) string {
	if match := maskCommand.FindStringSubmatch(line); match != nil {
		o.learn(commandEscape.Replace(match[1] + match[2]))
	}
	switch {
	case keyEnds.MatchString(line):
		o.inKey, o.inBody = false, false
	case keyBegins.MatchString(line):
		o.inKey = true
	case o.inKey && keyBody.MatchString(line):
		o.inBody = true
		return keyBody.ReplaceAllString(line, mask)
	case o.inBody:
		o.inBody = false
		return keyTail.ReplaceAllString(line, mask)
	}
	return line
}

func (o *Output) learn(value string) {
	if strings.TrimSpace(value) == "" {
		return
	}
	// The program says that this is secret, so it is masked even if it is as short as a PIN.
	o.Secrets.add(value, anchorLength)
	if o.PassOn != nil {
		o.PassOn(value)
	}
}

// WithoutPrivateKeys masks the keys in the last lines of a log, which may begin in the middle of one.
func WithoutPrivateKeys(lines []string) []string {
	output := Output{Secrets: &Secrets{}}
	ends := slices.IndexFunc(lines, keyEnds.MatchString)
	if ends >= 0 && !slices.ContainsFunc(lines[:ends+1], keyBegins.MatchString) {
		output.inKey, output.inBody = true, true
	}
	masked := slices.Clone(lines)
	for i, line := range lines {
		masked[i] = output.Line(line)
	}
	return masked
}
