// Package expect says whether a workload holds the update that the user means.
package expect

import (
	_ "crypto/sha256" // digests in image references need their hash linked in
	_ "crypto/sha512"
	"fmt"
	"path"
	"strings"

	"github.com/distribution/reference"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// Image is one --image: a reference, in a named container or in any.
type Image struct {
	Container string
	Ref       string
	parsed    ref
}

type ref struct{ repository, tag, digest string }

// ParseImage reads [CONTAINER=]REF.
func ParseImage(s string) (Image, error) {
	image := Image{Ref: s}
	if container, rest, named := strings.Cut(s, "="); named {
		if container == "" {
			return image, fmt.Errorf("%q has no container name before the =", s)
		}
		image = Image{Container: container, Ref: rest}
	}
	var err error
	if image.parsed, err = parseRef(image.Ref); err != nil {
		return image, fmt.Errorf("%q is not an image reference: %w", image.Ref, err)
	}
	return image, nil
}

func parseRef(s string) (ref, error) {
	named, err := reference.ParseNormalizedNamed(s)
	if err != nil {
		return ref{}, err
	}
	r := ref{repository: named.Name()}
	if tagged, ok := named.(reference.Tagged); ok {
		r.tag = tagged.Tag()
	}
	if digested, ok := named.(reference.Digested); ok {
		r.digest = digested.Digest().String()
	}
	if r.tag == "" && r.digest == "" {
		r.tag = "latest"
	}
	return r, nil
}

// matches reports whether live is the wanted image. A digest decides alone,
// as it does for the container runtime.
func (want ref) matches(live ref) bool {
	if want.digest != "" {
		return want.repository == live.repository && want.digest == live.digest
	}
	return want.repository == live.repository && want.tag == live.tag
}

func sameImage(want, live string) bool {
	w, wantErr := parseRef(want)
	l, liveErr := parseRef(live)
	if wantErr != nil || liveErr != nil {
		return want == live
	}
	return w.matches(l)
}

// sameVersion is sameImage for an image whose registry or repository may have been rewritten.
func sameVersion(want, live string) bool {
	w, wantErr := parseRef(want)
	l, liveErr := parseRef(live)
	l.repository = w.repository
	return wantErr == nil && liveErr == nil && w.matches(l)
}

// SameBuild reports whether two images look like products of one build: they are the same, or share a tag that names a version.
func SameBuild(a, b string) bool {
	return sameImage(a, b) || (sameVersion(a, b) && !HasMovingTag(a))
}

// HasMovingTag reports whether an image is named in a way that a new build would keep: by a tag with
// no digit in it, such as latest or main, and with no digest.
func HasMovingTag(image string) bool {
	r, err := parseRef(image)
	return err == nil && r.digest == "" && !strings.ContainsAny(r.tag, "0123456789")
}

func (i Image) String() string {
	if i.Container != "" {
		return i.Container + "=" + i.Ref
	}
	return i.Ref
}

// find returns the first container whose image fits, looking only at i.Container if that is set.
func (i Image) find(t model.Template, fits func(live ref) bool) (model.Container, bool) {
	for _, c := range t.Containers {
		if live, err := parseRef(c.Image); err == nil && (i.Container == "" || i.Container == c.Name) && fits(live) {
			return c, true
		}
	}
	return model.Container{}, false
}

// spellingIn returns the image as the template spells it, or as the user did if the template lacks it.
func (i Image) spellingIn(t model.Template) string {
	for _, c := range t.Containers {
		if i.In(model.Template{Containers: []model.Container{c}}) {
			return c.Image
		}
	}
	return i.String()
}

// In reports whether the template has the image.
func (i Image) In(t model.Template) bool {
	_, ok := i.find(t, i.parsed.matches)
	return ok
}

// Concerns reports whether the template uses any image of the same repository.
func (i Image) Concerns(t model.Template) bool {
	_, ok := i.find(t, func(live ref) bool { return live.repository == i.parsed.repository })
	return ok
}

// FullName returns the flag's value as it should have been, if the template has this image only with
// a registry or a project in front of it. It returns "" otherwise.
func (i Image) FullName(t model.Template) string {
	if i.In(t) {
		return ""
	}
	typed := strings.TrimPrefix(strings.TrimPrefix(i.parsed.repository, "docker.io/"), "library/")
	c, found := i.find(t, func(live ref) bool {
		longer := ref{repository: live.repository, tag: i.parsed.tag, digest: i.parsed.digest}
		return strings.HasSuffix(live.repository, "/"+typed) && longer.matches(live)
	})
	if !found {
		return ""
	}
	return Image{Container: i.Container, Ref: c.Image}.String()
}

// FullNameAdvice tells the user to give that answer of FullName.
func FullNameAdvice(full string) string {
	return "an image matches only by its full name: give `--image " + full + "`"
}

// NearMiss describes an image in the template that is so close to this one that
// the flag is probably mistyped. It returns "" if there is none.
func (i Image) NearMiss(t model.Template) string {
	if i.In(t) {
		return ""
	}
	anywhere := Image{parsed: i.parsed}
	if c, ok := anywhere.find(t, i.parsed.matches); ok {
		return fmt.Sprintf("%s is in container %q, not in %q", i.Ref, c.Name, i.Container)
	}
	want, untagged := i.parsed, !strings.ContainsAny(path.Base(i.Ref), ":@")
	c, ok := anywhere.find(t, func(live ref) bool {
		if live.repository == want.repository {
			return similarTags(want.tag, live.tag) || want.tag == live.tag && live.digest == "" || untagged
		}
		return want.tag == live.tag && want.tag != "latest" || path.Base(live.repository) == path.Base(want.repository) && !i.Concerns(t)
	})
	if ok {
		return fmt.Sprintf("expected %s, and container %q has %s, which is close but not the same", i.Ref, c.Name, c.Image)
	}
	if _, named := i.find(t, func(ref) bool { return true }); i.Container != "" && !named && len(t.Containers) > 0 {
		return fmt.Sprintf("the template has no container named %q", i.Container)
	}
	return ""
}

// similarTags catches a stray "v", another case, and a short against a long commit id.
func similarTags(a, b string) bool {
	if a == b {
		return false
	}
	a, b = strings.TrimPrefix(strings.ToLower(a), "v"), strings.TrimPrefix(strings.ToLower(b), "v")
	if len(a) > len(b) {
		a, b = b, a
	}
	return a == b || len(a) >= 7 && strings.HasPrefix(b, a)
}
