package kind

import "testing"

func TestUnknownKindIsAnError(t *testing.T) {
	if _, err := Of("CronJob"); err == nil {
		t.Error("got a row for a kind that is not in the table")
	}
}
