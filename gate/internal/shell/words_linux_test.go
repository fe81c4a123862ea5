package shell

import (
	"slices"
	"strings"
	"testing"
)

var someEnv = Env{"TAG=v 42", "EMPTY=", "HOME=/home/ci", "TRICK=a; echo $(b)"}

// The real shell says what is right.
func TestSplitAgreesWithTheShell(t *testing.T) {
	for _, line := range []string{
		`helm upgrade shop ./chart --set "tag=$TAG"`,
		`helm $TAG $EMPTY "$EMPTY" '$TAG' ${UNSET:-fallback} \$TAG`,
		"helm upgrade \\\n  shop # a comment\n",
		`helm --set hosts={a,b} --set-json x='{"a":1,"b":2}' {1..3} \{a,b\} x={$TAG,b}`,
		`helm "$TRICK" $TRICK`,
		`kubectl apply -f ~/shop words*_test.go no-such-*.yaml $((1+2))`,
	} {
		printed, err := Output(t.Context(), someEnv, "/bin/sh", "-c", `printf '%s\0' `+line)
		if err != nil {
			t.Fatal(err)
		}
		want := strings.Split(strings.TrimSuffix(string(printed), "\x00"), "\x00")
		got, err := Split(line, someEnv)
		if err != nil || !slices.Equal(got.Args, want) {
			t.Errorf("%s: got %q (%v), want %q", line, got.Args, err, want)
		}
	}
}

func TestSplitTakesAssignmentsAndCRLF(t *testing.T) {
	got, err := Split("KUBECONFIG=$HOME/prod A= helm \\\r\n upgrade\r\n", someEnv)
	if err != nil || !slices.Equal(got.Args, []string{"helm", "upgrade"}) || got.Env.Get("KUBECONFIG") != "/home/ci/prod" {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestSplitLeavesToTheShellWhatNeedsOne(t *testing.T) {
	for _, line := range []string{
		"a | b", "a && b", "a; b", "a\nb", "a <file", "a &", "! a", `a "$(b)"`, "a `b`", "X=$(b) a", "(a)", "a ${X:-$(b)}",
	} {
		got, err := Split(line, someEnv)
		if err != nil || got.Args != nil || got.Line != line {
			t.Errorf("%q: got %+v, %v", line, got, err)
		}
	}
}

func TestSplitRefusesWhatCannotRun(t *testing.T) {
	for _, line := range []string{`helm "open`, "$UNSET", "A=b", "helm ${UNSET:?give it}", "# only a comment"} {
		if got, err := Split(line, someEnv); err == nil {
			t.Errorf("%q: got %+v", line, got)
		}
	}
}
