// Package ci tests the gate as it is packaged: the GitHub action, the image and
// the examples. The tags image and gitlab add tests that need more than Go.
package ci
