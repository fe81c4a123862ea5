package runner

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/OWNER/rollout-gate/gate/internal/sanitize"
)

func (o *Options) tokens() []string {
	return []string{o.Cluster.Overrides.AuthInfo.Token, o.ArgoCD.Token}
}

// learnSecrets remembers the secrets that the gate was started with, since the user's commands may print them.
func (r *Runner) learnSecrets(o *Options) {
	for _, token := range o.tokens() {
		r.Secrets.Add(token)
	}
	learnVariables(&r.Secrets, slices.Concat(r.Env, o.Deploy.Env))
	learnArguments(&r.Secrets, o.Deploy.Args)
	for _, line := range append([]string{o.Deploy.Line}, o.Checks...) {
		words, _ := shellquote.Split(line) // the words before an error are worth having
		learnArguments(&r.Secrets, words)
	}
}

// learnVariables remembers the values of variables with secret names, and the passwords in URLs.
func learnVariables(secrets *sanitize.Secrets, env []string) {
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		if strings.Contains(value, "://") && strings.Contains(value, "@") {
			secrets.AddWithin(value)
		}
		if sanitize.IsSecretName(name) && !isPath(value) {
			secrets.Add(value)
		}
	}
}

// isPath knows the values of PWD, SSH_AUTH_SOCK and GOOGLE_APPLICATION_CREDENTIALS, which error messages need.
func isPath(value string) bool {
	_, err := os.Stat(value)
	return err == nil && filepath.IsAbs(value)
}

// holdsNoSecret matches names that only sound secret: charts' way to name a Secret, and Helm's switches.
var holdsNoSecret = regexp.MustCompile(`(?i)existing\w*secret\b|^--(pass-credentials|hide-secret)$`)

func learnNamed(secrets *sanitize.Secrets, name, value string) {
	if !holdsNoSecret.MatchString(name) {
		secrets.AddNamed(name, value)
	}
}

// learnArguments remembers the values of --password X, --password=X and --set a=1,db.password=X.
func learnArguments(secrets *sanitize.Secrets, args []string) {
	for i, arg := range args {
		secrets.AddWithin(holdsNoSecret.ReplaceAllString(arg, ""))
		followsFlag := i > 0 && strings.HasPrefix(args[i-1], "-") && !strings.Contains(args[i-1], "=")
		if followsFlag && !strings.HasPrefix(arg, "-") {
			learnNamed(secrets, args[i-1], arg)
		}
		// A comma may end a value, or be a part of it.
		for _, pair := range append(strings.Split(arg, ","), arg) {
			name, value, isPair := strings.Cut(pair, "=")
			learnNamed(secrets, name, value)
			if isPair && strings.HasPrefix(name, "-") { // as in --set=password=X
				name, value, _ = strings.Cut(value, "=")
				learnNamed(secrets, name, value)
			}
		}
	}
}
