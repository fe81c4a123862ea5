package contents

import (
	"slices"
	"testing"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

func compareOne(t *testing.T, before, after string) model.ReleaseObject {
	t.Helper()
	var both []*Contents
	for _, text := range []string{before, after} {
		c, err := Parse("the test", []byte("---\n"+text), "shop")
		if err != nil {
			t.Fatal(err)
		}
		both = append(both, c)
	}
	return Compare(both[0], both[1])[0]
}

func TestOnlyAChangeOfLabelsIsToldApart(t *testing.T) {
	service := func(metadata, spec string) string {
		return "{apiVersion: v1, kind: Service, metadata: {name: web, " + metadata + "}, spec: {" + spec + "}}"
	}
	for after, want := range map[string]bool{
		service("labels: {chart: v2}", ""):                               true,
		service("labels: {chart: v2}", "type: LoadBalancer"):             false,
		service("labels: {chart: v2}, annotations: {scheme: inner}", ""): false,
	} {
		if got := compareOne(t, service("labels: {chart: v1}", ""), after); got.OnlyLabels != want {
			t.Errorf("%s: got %+v", after, got)
		}
	}
}

func TestCronJobHasOnlyItsNewImagesNoted(t *testing.T) {
	cronJob := func(schedule, init string) string {
		return "{apiVersion: batch/v1, kind: CronJob, metadata: {name: report}, spec: {schedule: '" + schedule +
			"', jobTemplate: {spec: {template: {spec: {containers: [{image: 'report:v1'}], initContainers: [{image: '" + init + "'}]}}}}}}"
	}
	for _, c := range []struct {
		before, after string
		want          []string
	}{
		{"", cronJob("@daily", "fetch:v1"), []string{"report:v1", "fetch:v1"}},
		{cronJob("@daily", "fetch:v1"), cronJob("@daily", "fetch:v2"), []string{"fetch:v2"}},
		{cronJob("@daily", "fetch:v1"), cronJob("@hourly", "fetch:v1"), nil},
	} {
		if got := compareOne(t, c.before, c.after).NewImages; !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.after, got, c.want)
		}
	}
}
