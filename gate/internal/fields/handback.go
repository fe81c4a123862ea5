package fields

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// markField is all that the mark of a restore owns in the end. The API server drops a manager that owns
// nothing, and would refuse an apply that changed a field of the mark's. No object has this annotation.
var markField = Path{"metadata", "annotations", "rollout-gate/restored"}

// HandBack returns the owners that an object should have once a restore has put back its pod template.
//
// The restore has become the owner of each field that it changed, which would make the next server-side apply
// a conflict. So the fields go to whoever applies the object, whose next apply then changes or removes them.
// If nobody does, they get no owner. The marks of earlier restores go too.
func HandBack(object map[string]any, mark model.Restoration) Owners {
	isMark := func(o Owner) bool { return model.RestorationBy(o.entry.Manager).Of > 0 }
	all := OwnersOf(object)
	if len(all) == 0 {
		return nil // somebody has turned the tracking of owners off
	}
	taken := all.where(isMark).allFields().Difference(setOf([]Path{markField}))
	owners := all.where(func(o Owner) bool { return !isMark(o) })
	if appliers := owners.where(appliesWholeObject); len(appliers) > 0 {
		heir := &owners[slices.IndexFunc(owners, slices.MaxFunc(appliers, Owner.compareTime).is)]
		heir.fields = heir.fields.Union(inheritance(taken, heir.fields))
	}
	return append(owners, Owner{
		entry: metav1.ManagedFieldsEntry{
			Manager: mark.Manager(), Operation: metav1.ManagedFieldsOperationUpdate,
			APIVersion: (&unstructured.Unstructured{Object: object}).GetAPIVersion(), FieldsType: "FieldsV1", Time: latestTime(all),
		},
		fields: setOf([]Path{markField}),
	})
}

// appliesWholeObject tells a deploy tool from a controller that applies a field or two, and would remove any others that it got.
func appliesWholeObject(o Owner) bool {
	isPodTemplate := o.touches(Path{"template", "spec", "containers"}.elements())
	return o.applies() && (o.touches(Path{"spec", "selector"}.elements()) || isPodTemplate)
}

// inheritance leaves out the fields of list items that are somebody else's, such as the image of an
// injected container. The heir's next apply would remove those fields, and leave the item incomplete.
func inheritance(taken, heirs *fieldpath.Set) *fieldpath.Set {
	inherited := fieldpath.NewSet()
	for path := range taken.All() {
		inOthersItem := false
		for n, part := range path {
			inOthersItem = inOthersItem || part.Key != nil && !heirs.Has(path[:n+1]) && !taken.Has(path[:n+1])
		}
		if !inOthersItem {
			inherited.Insert(path.Copy())
		}
	}
	return inherited
}

func latestTime(owners Owners) *metav1.Time {
	return slices.MaxFunc(owners, Owner.compareTime).entry.Time
}
