package sanitize

import (
	"fmt"
	"strings"
	"testing"
)

func expectMasks(t *testing.T, s *Secrets, cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		if got := s.Mask(text); got != want || s.Mask(got) != got {
			t.Errorf("Mask(%q) = %q and then %q, want %q", text, got, s.Mask(got), want)
		}
	}
}

func expectUnmasked(t *testing.T, s *Secrets, texts ...string) {
	t.Helper()
	for _, text := range texts {
		expectMasks(t, s, map[string]string{text: text})
	}
}

func TestKnownValuesAreMaskedInEveryForm(t *testing.T) {
	var s Secrets
	s.AddNamed("DB_PASSWORD", "hunter2!")
	s.AddNamed("API_KEY", "hunter2!-and-more")
	s.AddNamed("api-token", "a/b c&d\"e\n")
	s.AddNamed("TLS_KEY", "first line\r\n\tsecond\tline\n")
	s.AddNamed("Authorization", "sunshine")
	s.AddField("clientSecret", "shinebright")
	s.AddWithin("postgres://app:in/the@url@db/shop")
	s.AddWithin("serve --db-password on-the-command-line --token=$(TOKEN)")
	expectMasks(t, &s, map[string]string{
		"login hunter2! or hunter2!-and-more":      "login *** or ***",
		`got a/b c&d"e.`:                           "got ***.",
		`got "a/b c&d\"e"`:                         `got "***"`,
		"GET /v1/a%2Fb%20c&d%22e /a/b%20c&d%22e/x": "GET /v1/*** /***/x",
		"a%2Fb+c%26d%22e":                          "***",
		"aHVudGVyMiE=":                             "***=",
		"key: first line":                          "key: ***",
		" second line":                             " ***",
		"mysql -psunshine":                         "mysql -p***",
		"sunshinebright":                           "***",
		"cut at hunter2!-and... here":              "cut at ***... here",
		"cut at hunt...":                           "cut at ***...",
		"denied: in/the@url, on-the-command-line":  "denied: ***, ***",
		"$(TOKEN) is not set":                      "$(TOKEN) is not set",
	})
}

func TestCredentialsAreMaskedByTheirShape(t *testing.T) {
	expectMasks(t, &Secrets{}, map[string]string{
		`Get "https://m.test/q?k=abc&x=1": timeout`: `Get "https://m.test/q?***": timeout`,
		"dial wss://m.test/feed?sig=abc failed":     "dial wss://m.test/feed?*** failed",
		"postgres://app:pw@db/shop":                 "postgres://***@db/shop",
		"postgres://app:p/w@db/shop":                "postgres://***@db/shop",
		"redis://:p@w@shard/0 is down":              "redis://***@shard/0 is down",
		"https://abc123@git.test/x":                 "https://***@git.test/x",
		"amqp://app:cut-sho...":                     "amqp://***...",
		"Authorization: Bearer abc.def-12345":       "Authorization: Bearer ***",
		"Authorization: Basic YWJjOmRlZg==":         "Authorization: Basic ***",
		`password=abc {"token": "x y"}`:             `password=*** {"token": "***"}`,
		`"{\"api_key\":\"xyz\"}"`:                   `"{\"api_key\":\"***\"}"`,
		`password=a&b,c, next`:                      `password=***, next`,
		`password='x y' user='z'`:                   `password='***' user='z'`,
		`password="a\"b" next`:                      `password="***" next`,
		`{'secret': 'x'}`:                           `{'secret': '***'}`,
		"password=secret next":                      "password=*** next",
		"password: x":                               "password: ***",
		"password: secret":                          "password: ***",
		"DB_PASS = x1 rejected":                     "DB_PASS = *** rejected",
		"SECRET_KEY=x":                              "SECRET_KEY=***",
		"app --db-password x --verbose":             "app --db-password *** --verbose",
		"app -token 'x y'":                          "app -token '***'",
		"got eyJhbGciOiJI.eyJzdWIiOiIx.c2ln!":       "got ***!",
		"open LS0tLS1CRUdJTiBSU0EgUFJJVkFURQ==: no": "open ***: no",
		"yaml: unknown anchor 'x1' referenced":      "yaml: unknown anchor '***' referenced",

		`Metric "m" assessed Error due to: Get "http://m.test/abc/q": EOF`:        `Metric "m" assessed Error due to: Get "http://m.test/***": EOF`,
		"open -----BEGIN EC PRIVATE KEY-----\nMHcC\n-----END EC PRIVATE KEY-----": "open -----BEGIN EC PRIVATE KEY-----***-----END EC PRIVATE KEY-----",
	})
}

func TestOrdinaryTextIsNotMasked(t *testing.T) {
	var s Secrets
	s.Keep("shop", "checkout", "registry.test/shop:3f9a2c1", "auth-token")
	for name, value := range map[string]string{
		"SERVICE": "billing", "AUTH_ENABLED": "true", "PIN_TOKEN": "12345", "AUTH_MODE": "kerberos", "SECRET_NAME": "db-login", "GIT_AUTHOR": "Somebody",
		"DB_PASSWORD": "checkout", "CACHE_KEY": "3f9a2c1", "A_TOKEN": "request", "B_TOKEN": "vision", "C_TOKEN": "passed", "D_TOKEN": "production",
		"E_TOKEN": "promotion requested",
	} {
		s.AddNamed(name, value)
	}
	s.AddField("key", "db-login")
	expectUnmasked(t, &s,
		`billing is true: 12345 kerberos Somebody; secret "db-login" not found`,
		"shop/checkout revision 2 passed in production with registry.test/shop:3f9a2c1",
		"Rollout completed update to revision 2 (abc): Full promotion requested",
		"shop/auth-token: 2 of 2 new pods",
		"--token: the value is empty",
		"cannot get token: connection refused",
		"getting credentials: exec: executable aws not found",
		"app --token --verbose",
		"invalid bearer authentication scheme",
		"pull https://registry.test:5000/v2/shop@sha256:abc: denied",
		"image registry.test/token:v2, http://m.test:9090/api/v1/qu...",
	)
}

func FuzzMask(f *testing.F) {
	f.Add("hunter2!", "password: ", " next")
	f.Add("a\nb c d e f", "https://u:", "@h/...")
	f.Fuzz(func(t *testing.T, value, before, after string) {
		var s Secrets
		value = "Z9" + value + "q7Z#"
		s.Add(value)
		if got := s.Mask(before + value + after); strings.Contains(got, value) {
			t.Fatalf("%q is left in %q", value, got)
		}
	})
}

func TestNamesThatARuleReadsInAnEventStay(t *testing.T) {
	var s Secrets
	s.Add("shop-x7k2p")
	for text, want := range map[string]string{
		`Created pod: migrate-shop-x7k2p`:                      `Created pod: migrate-shop-x7k2p`,
		`Pulling image "shop-x7k2p/migrate:v1" for shop-x7k2p`: `Pulling image "shop-x7k2p/migrate:v1" for ***`,
		`bad image "shop-x7k2p"`:                               `bad image "***"`,
	} {
		if got := s.Mask(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestValueIsMaskedOnBothSidesOfACut(t *testing.T) {
	const value = "Zq7-0123456789-Xj9"
	var s Secrets
	s.Add(value)
	for padding := range 60 {
		text := strings.Repeat("-", padding) + value + strings.Repeat("-", 60-padding)
		got := s.Mask(ClipMiddle(text, 60))
		if strings.Contains(got, "Zq7-") || strings.Contains(got, "-Xj9") {
			t.Errorf("more than three characters are left in %q", got)
		}
	}
}

// The time for one line must not grow with the number of values.
func BenchmarkMask(b *testing.B) {
	for _, known := range []int{10, 1000, 100_000} {
		var s Secrets
		for i := range known {
			s.Add(fmt.Sprintf("hunter-%d", i))
		}
		b.Run(fmt.Sprint(known, " values"), func(b *testing.B) {
			for b.Loop() {
				s.Mask("shop/deployment/web-17: 3 of 3 pods are available, and one of them printed hunter-7")
			}
		})
	}
}

func TestKnownValueIsMaskedWhenItIsEscaped(t *testing.T) {
	var s Secrets
	s.Add(`it's<é>&a/"b`)
	expectMasks(t, &s, map[string]string{
		`{"v":"it's\u003cé\u003e\u0026a/\"b"}`:            `{"v":"***"}`,
		`"{\"v\":\"it's\\u003cé\\u003e\\u0026a/\\\"b\"}"`: `"{\"v\":\"***\"}"`,
		`{"v": "it's<\u00e9>&a/\"b"}`:                     `{"v": "***"}`,
		`{"v":"it's<\u00e9>&a\/\"b"}`:                     `{"v":"***"}`,
		`+ login 'it'\''s<é>&a/"b'`:                       `+ login '***'`,
	})
}

func TestCredentialsThatToolsPrintAreMasked(t *testing.T) {
	expectMasks(t, &Secrets{}, map[string]string{
		"open app:p@ss:w0rd@tcp(db:3306)/shop: timeout": "open app:***@tcp(db:3306)/shop: timeout",
		"+ ENCRYPTION_KEY=x":                            "+ ENCRYPTION_KEY=***",
		"+ STRIPE_KEY='x y'":                            "+ STRIPE_KEY='***'",
		"+ curl -H 'Authorization: token x' api":        "+ curl -H 'Authorization: token ***' api",

		`[{"name":"DB_PASSWORD","value":"a\"b"},{"name":"PORT","value":"80"}]`:              `[{"name":"DB_PASSWORD","value":"***"},{"name":"PORT","value":"80"}]`,
		`"[{\"name\":\"DB_PASSWORD\",\"value\":\"a\\\"b\"}]" is invalid`:                    `"[{\"name\":\"DB_PASSWORD\",\"value\":\"***\"}]" is invalid`,
		`env:[map[name:DB_PASSWORD value:a b] map[name:PORT value:80]]`:                     `env:[map[name:DB_PASSWORD value:***] map[name:PORT value:80]]`,
		`{"a":"{\"data\":{\"k\":\"eA==\"},\"kind\":\"Secret\"}","stringData":{"k":"{x}y"}}`: `{"a":"{\"data\":{***},\"kind\":\"Secret\"}","stringData":{***}}`,

		// These are the nearest neighbours of the diagnoses below.
		"cannot log in with token: ghp_16C7e42F292c": "cannot log in with token: ***",
		"cannot log in with password: sunshine":      "cannot log in with password: ***",
		"using client secret: sunshine":              "using client secret: ***",
		"error in DB_TOKEN: sunshine":                "error in DB_TOKEN: ***",
		"cannot use token: aBcDeFgHiJkL":             "cannot use token: ***",
		"cannot use token: 40112345":                 "cannot use token: ***",
	})
}

func TestDiagnosesAreNotMasked(t *testing.T) {
	expectUnmasked(t, &Secrets{},
		"could not get token: AccessDenied: User is not authorized",
		"cannot fetch token: 401",
		"oauth2: cannot fetch token: 401 Unauthorized",
		"failed to refresh token: oauth2: invalid_grant",
		"failed to refresh token: invalid_grant",
		"error reading secret: Forbidden",
		"reading the password: NoSuchKey: it does not exist",
		"Access denied for user 'app' (using password: YES)",
		"node(s) had untolerated taint {topology_key: zone}",
	)
}

func TestEnvironmentIsSecretByItsNames(t *testing.T) {
	var s Secrets
	env := []string{"REGISTRY_PASSWORD=/hunter2", "DATABASE_URL=mysql://app:in-the-url@db", "PWD=/builds/shop", "STAGE=canary-eu"}
	s.AddEnvironment(env, func(value string) bool { return value == "/builds/shop" })
	expectMasks(t, &s, map[string]string{"/hunter2 in-the-url /builds/shop canary-eu": "*** *** /builds/shop canary-eu"})
}
