package shell

import (
	"slices"
	"strings"
)

// Env holds KEY=value pairs, as os.Environ returns them. The last pair with a key counts.
type Env []string

// Lookup returns the value of a variable, and whether it is set.
func (e Env) Lookup(key string) (value string, set bool) {
	for _, pair := range slices.Backward(e) {
		name, value, _ := strings.Cut(pair, "=")
		if name == key {
			return value, true
		}
	}
	return "", false
}

// Get returns the value of a variable, or "" if it is not set.
func (e Env) Get(key string) string {
	value, _ := e.Lookup(key)
	return value
}
