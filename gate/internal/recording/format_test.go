package recording

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

const fixtures = "../../testdata/format"

// Before a release that adds keys, save a fixture. TestNoValueOfARecordingIsLost then holds them for ever.
var saveAs = flag.String("save-as", "", "save a recording with every key of the newest format as the fixture of this `name`")

// neverRecorded lists the fields of the model that are left out on purpose.
var neverRecorded = cmp.Options{
	cmpopts.IgnoreFields(model.Change{}, "Logs"),      // a container's log may hold anything
	cmpopts.IgnoreFields(model.Rollout{}, "Selector"), // only a live source uses it
	cmpopts.IgnoreFields(model.Builtin{}, "Selector"),
	cmpopts.IgnoreFields(model.Target{}, "Revision", "ToRevision"), // a replay takes them from the flags
}

func write(t *testing.T, rec *Recording) []byte {
	t.Helper()
	var file bytes.Buffer
	w := NewRecorder("")
	for _, e := range rec.Entries {
		w.Add(e.at(), e.Change)
	}
	if err := w.Save(&file, rec.Header, rec.Length, strings.Clone); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func read(t *testing.T, file []byte) *Recording {
	t.Helper()
	rec, err := Read(bytes.NewReader(file))
	if err != nil {
		t.Fatal(err)
	}
	return rec
}

func load(t *testing.T, path string) []byte {
	t.Helper()
	file, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestFormatCarriesTheWholeModel(t *testing.T) {
	want := &Recording{Header: filled[Header](), Entries: []Entry{filled[Entry]()}, Length: time.Hour}
	want.Version, want.Entries[0].Op = version, model.OpRead
	if *saveAs != "" {
		if err := os.WriteFile(filepath.Join(fixtures, *saveAs), write(t, want), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(want, read(t, write(t, want)), neverRecorded); diff != "" {
		t.Errorf("a replay would not see these fields (-written +read). Give each a field of the same name in "+
			"gate/internal/recording/keys*.go, or add it to neverRecorded:\n%s", diff)
	}
}

// Each fixture was written by a released program, from objects with every
// field set. Each text in it is the name that its field had in the model.
func TestFixtureHoldsEveryKeyOfItsFormat(t *testing.T) {
	for _, released := range []int{1, 2} {
		declared := map[string]bool{}
		declaredKeys(declared, "", reflect.TypeFor[header](), released)
		declaredKeys(declared, "", reflect.TypeFor[entry](), released)
		held := map[string]bool{}
		for _, line := range jsonLines(t, load(t, filepath.Join(fixtures, fmt.Sprintf("v%d-every-key.jsonl", released)))) {
			for path := range line {
				held[strings.ReplaceAll(path, "[0]", "")] = true
			}
		}
		if diff := cmp.Diff(slices.Sorted(maps.Keys(held)), slices.Sorted(maps.Keys(declared))); diff != "" {
			t.Errorf("the keys of format %d have changed; a new key needs the tag since:\"%d\" (-released +declared):\n%s", released, version, diff)
		}
	}
}

// declaredKeys adds the path of each value that the type can hold in that format.
func declaredKeys(paths map[string]bool, path string, of reflect.Type, format int) {
	switch {
	case of.Kind() == reflect.Pointer, of.Kind() == reflect.Slice:
		declaredKeys(paths, path, of.Elem(), format)
	case of.Kind() == reflect.Map:
		declaredKeys(paths, path+".*", of.Elem(), format)
	case of.Kind() == reflect.Struct && of != reflect.TypeFor[time.Time]():
		for _, field := range reflect.VisibleFields(of) {
			key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			since, _ := strconv.Atoi(field.Tag.Get("since"))
			if !field.Anonymous && since <= format {
				declaredKeys(paths, path+"."+key, field.Type, format)
			}
		}
	default:
		paths[path] = true
	}
}

func TestNoValueOfARecordingIsLost(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(fixtures, "*.jsonl"))
	if len(paths) == 0 {
		t.Fatal("there are no fixtures")
	}
	for _, path := range paths {
		file := load(t, path)
		rewritten := jsonLines(t, write(t, read(t, file)))
		for n, line := range jsonLines(t, file) {
			for key, want := range line {
				if got := rewritten[n][key]; got != want && key != ".version" && key != ".sha256" {
					t.Errorf("%s, line %d: %s is %v, and is read as %v", path, n+1, key, want, got)
				}
			}
		}
	}
}

// jsonLines returns the values of each line, by their paths.
func jsonLines(t *testing.T, file []byte) []map[string]any {
	t.Helper()
	var lines []map[string]any
	for text := range bytes.Lines(file) {
		var line any
		if err := json.Unmarshal(text, &line); err != nil {
			t.Fatal(err)
		}
		lines = append(lines, map[string]any{})
		flatten(lines[len(lines)-1], "", line)
	}
	return lines
}

func flatten(values map[string]any, path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, field := range value {
			flatten(values, path+"."+key, field)
		}
	case []any:
		for i, element := range value {
			flatten(values, fmt.Sprintf("%s[%d]", path, i), element)
		}
	default:
		values[path] = value
	}
}
