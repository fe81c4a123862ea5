package sanitize

import (
	"html"
	"regexp"
	"strings"
)

const maxExcerpt = 200

var pageTitle = regexp.MustCompile(`(?i)<title[^>]*>([^<]+)`)

// Excerpt describes the body of an unexpected HTTP answer. Of a web page it shows
// only the title, since a login form may hold a token.
func Excerpt(body string) string {
	quote := func(text string) string {
		return `"` + Clip(strings.Join(strings.Fields(text), " "), maxExcerpt) + `"`
	}
	switch body = strings.TrimSpace(body); {
	case body == "":
		return "nothing"
	case pageTitle.MatchString(body):
		return "the web page " + quote(html.UnescapeString(pageTitle.FindStringSubmatch(body)[1]))
	case strings.HasPrefix(body, "<"):
		return "a web page"
	}
	return quote(body)
}
