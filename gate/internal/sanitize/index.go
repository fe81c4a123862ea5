package sanitize

import (
	"slices"
	"strings"
)

// anchorLength is how much of a value must be left beside the mark of a cut to be recognised.
// No value is shorter.
const anchorLength = 4

// span is a range of bytes in a text.
type span struct{ start, end int }

// index finds known values in a text. It looks each position of the text up, so a
// search takes no longer when more values are known. The zero value is empty.
type index struct {
	values map[string]bool
	// lengths has the lengths of the values that begin with each anchor.
	lengths map[string][]int
	// byStart and byEnd have the values that begin or end with each anchor.
	byStart, byEnd map[string][]string
}

func (x *index) add(value string) {
	if x.values[value] {
		return
	}
	if x.values == nil {
		*x = index{map[string]bool{}, map[string][]int{}, map[string][]string{}, map[string][]string{}}
	}
	x.values[value] = true
	start, end := value[:anchorLength], value[len(value)-anchorLength:]
	x.byStart[start] = append(x.byStart[start], value)
	x.byEnd[end] = append(x.byEnd[end], value)
	if !slices.Contains(x.lengths[start], len(value)) {
		x.lengths[start] = append(x.lengths[start], len(value))
	}
}

// occurrence is a place in a text that holds a known value, or what a cut has left of it.
type occurrence struct {
	span
	value string
}

// find also finds the start of a value before the mark of a cut, and its end after
// one. Both the gate and the controllers cut long messages.
func (x *index) find(text string) []occurrence {
	var found []occurrence
	wasCut := strings.Contains(text, cutMark)
	for at := 0; at+anchorLength <= len(text); at++ {
		anchor := text[at : at+anchorLength]
		for _, length := range x.lengths[anchor] {
			if end := at + length; end <= len(text) && x.values[text[at:end]] {
				found = append(found, occurrence{span{at, end}, text[at:end]})
			}
		}
		if !wasCut {
			continue
		}
		for _, value := range x.byStart[anchor] {
			if length := lengthBeforeCut(text[at:], value); length > 0 {
				found = append(found, occurrence{span{at, at + length}, value})
			}
		}
		end := at + anchorLength
		for _, value := range x.byEnd[anchor] {
			if length := lengthAfterCut(text[:end], value); length > 0 {
				found = append(found, occurrence{span{end - length, end}, value})
			}
		}
	}
	return found
}

// lengthBeforeCut returns how much of value the text begins with, if the mark of a cut follows. Otherwise it returns 0.
func lengthBeforeCut(text, value string) int {
	longest := 0
	for n := 1; n < len(value) && n <= len(text) && text[n-1] == value[n-1]; n++ {
		if n >= anchorLength && strings.HasPrefix(text[n:], cutMark) {
			longest = n
		}
	}
	return longest
}

// lengthAfterCut returns how much of value the text ends with, if the mark of a cut comes first. Otherwise it returns 0.
func lengthAfterCut(text, value string) int {
	longest := 0
	for n := 1; n < len(value) && n <= len(text) && text[len(text)-n] == value[len(value)-n]; n++ {
		if n >= anchorLength && strings.HasSuffix(text[:len(text)-n], cutMark) {
			longest = n
		}
	}
	return longest
}
