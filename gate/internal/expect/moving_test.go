package expect

import (
	"strings"
	"testing"
)

func TestHasMovingTag(t *testing.T) {
	for image, want := range map[string]bool{
		"web": true, "web:latest": true, "localhost:5000/web": true, "web:main": true,
		"web:v2": false, "web:3f9a1c": false, "web:latest@sha256:" + strings.Repeat("a", 64): false, "not an image": false,
	} {
		if got := HasMovingTag(image); got != want {
			t.Errorf("%s: got %v", image, got)
		}
	}
}
