package sanitize

import "testing"

func TestValuesOfASecretAreKnownWhateverTheirKeys(t *testing.T) {
	var s Secrets
	s.AddObject([]byte(`{"kind":"List","items":[
		{"kind":"Secret","metadata":{"name":"shop-login"},"data":{"name":"bGljZW5jZTQyCg=="},
		 "stringData":{"url":"postgres://app:in-the-url@db/shop","user":"shop-login"}},
		{"kind":"ConfigMap","data":{"SIGNING_KEY":"signed-by-us","COLOUR":"turquoise","auth.yaml":"issuer: example"}},
		{"kind":"CronJob","spec":{"jobTemplate":{"env":[{"name":"DB_PASSWORD","value":"nightly-42"}]}}}]}`))
	expectMasks(t, &s, map[string]string{
		"licence42 or bGljZW5jZTQyCg==":        "*** or ***",
		"in-the-url, signed-by-us, nightly-42": "***, ***, ***",
	})
	expectUnmasked(t, &s, "Secret shop-login", "turquoise", "issuer: example")
}

func TestValuesThatLackTheirQuotesAreKnown(t *testing.T) {
	var s Secrets
	s.AddObject([]byte(`{"kind":"Secret","stringData":{"pin":48213377901}}`))
	s.AddObject([]byte(`{"kind":"Deployment","spec":{"minReadySeconds":7654321,"env":[{"name":"DB_PASSWORD","value":90417755}]}}`))
	expectMasks(t, &s, map[string]string{"cannot use 48213377901 or 90417755": "cannot use *** or ***"})
	expectUnmasked(t, &s, "7654321")
}
