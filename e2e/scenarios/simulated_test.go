//go:build !real

package scenarios

// realNode is set by the build tag "real".
const realNode = false
