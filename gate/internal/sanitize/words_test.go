package sanitize

import "testing"

func TestOnlyListedWordsAreTooOrdinaryToMask(t *testing.T) {
	var s Secrets
	for _, value := range []string{"revision", "Production", "kubeconfig", "preemption"} {
		s.AddNamed("DB_PASSWORD", value)
	}
	expectMasks(t, &s, map[string]string{
		"revision 2 in Production":      "revision 2 in Production",
		"denied for kubeconfig":         "denied for ***",
		"denied for preemption, sorry.": "denied for ***, sorry.",
	})
}
