package sanitize

import (
	"slices"
	"strings"
	"testing"
)

var pemKey = []string{
	"-----BEGIN EC PRIVATE KEY-----",
	"MHcCAQEEIBkg4LVWM9nuwNSk3yByxZpYRTBnVJk5oAoGCCqGSM49AwEHoUQDQgAE",
	"Zq7w==",
	"-----END EC PRIVATE KEY-----",
}

func TestValueGivenToAddMaskIsLearnedAndPassedOn(t *testing.T) {
	var s Secrets
	var passedOn, shown []string
	output := Output{Secrets: &s, PassOn: func(value string) { passedOn = append(passedOn, value) }}
	for _, line := range []string{
		"+ echo ::add-mask::licence%2542", "::add-mask::licence%2542", "  ::add-mask::4711", "::add-mask::", "using licence%42 and 4711",
	} {
		shown = append(shown, s.Mask(output.Line(line)))
	}
	want := []string{"+ echo ::add-mask::***", "::add-mask::***", "  ::add-mask::***", "::add-mask::", "using *** and ***"}
	if !slices.Equal(shown, want) || !slices.Equal(passedOn, []string{"licence%42", "4711"}) {
		t.Errorf("showed %q, and passed on %q", shown, passedOn)
	}
}

func TestPrivateKeyOverSeveralLinesIsMasked(t *testing.T) {
	for _, prefix := range []string{"", "12:00:01 INFO "} {
		for firstKept := range pemKey {
			var log []string
			for _, line := range pemKey[firstKept:] {
				log = append(log, prefix+line)
			}
			got := strings.Join(WithoutPrivateKeys(append(log, "cannot parse the key")), "\n")
			if strings.Contains(got, "MHcC") || strings.Contains(got, "Zq7w") || !strings.HasSuffix(got, "cannot parse the key") {
				t.Errorf("got\n%s", got)
			}
		}
	}
}

func TestLogWithoutAWholeKeyStaysReadable(t *testing.T) {
	log := []string{"expected -----BEGIN RSA PRIVATE KEY----- in tls.key", "panic: no key found", "exit status 2"}
	if got := WithoutPrivateKeys(log); !slices.Equal(got, log) {
		t.Errorf("got %q", got)
	}
}
