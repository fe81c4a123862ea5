package sanitize

import (
	"slices"
	"strings"
)

// Nearest returns up to three of the names that typed may have been meant as, best first.
func Nearest(typed string, names []string) []string {
	near := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		related := min(len(name), len(typed)) >= 3 && (strings.Contains(name, typed) || strings.Contains(typed, name))
		return !related && edits(typed, name) > max(2, len(typed)/4)
	})
	slices.SortStableFunc(near, func(a, b string) int { return edits(typed, a) - edits(typed, b) })
	return near[:min(len(near), 3)]
}

// edits is the Levenshtein distance.
func edits(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
