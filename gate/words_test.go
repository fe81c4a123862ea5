package gate

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var (
	wordPattern = regexp.MustCompile(`[A-Za-z]{2,}(-[A-Za-z]+)*`)
	formatVerb  = regexp.MustCompile(`%[-+#.\d\[\]]*[a-zA-Z]`)
	wordList    = filepath.Join("internal", "sanitize", "words.txt")
)

// TestGoldenOwnWords keeps the list of words that are never masked complete. Without
// it, a secret that happens to be an ordinary word would blank out the gate's own sentences.
func TestGoldenOwnWords(t *testing.T) {
	words := map[string]bool{}
	for _, text := range stringLiterals(t) {
		for _, compound := range wordPattern.FindAllString(formatVerb.ReplaceAllString(text, " "), -1) {
			for _, w := range append(strings.Split(compound, "-"), compound) {
				words[strings.ToLower(w[:1])+w[1:]] = len(w) > 1
			}
		}
	}
	maps.DeleteFunc(words, func(_ string, long bool) bool { return !long })
	if *update {
		spill(t, wordList, strings.Join(slices.Sorted(maps.Keys(words)), "\n")+"\n")
	}
	for listed := range strings.FieldsSeq(slurp(t, wordList)) {
		delete(words, listed)
	}
	if len(words) > 0 {
		t.Errorf("%s lacks %v; add them with: go test ./gate -run Golden -update", wordList, slices.Sorted(maps.Keys(words)))
	}
}

// stringLiterals returns the strings in the program's source, less imports, struct tags and the masking rules themselves.
func stringLiterals(t *testing.T) []string {
	var texts []string
	err := filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") || filepath.Dir(path) == filepath.Dir(wordList) {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		ast.Inspect(file, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.ImportSpec, *ast.StructType:
				return false
			case *ast.BasicLit:
				if text, err := strconv.Unquote(node.Value); err == nil {
					texts = append(texts, text)
				}
			}
			return true
		})
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return texts
}
