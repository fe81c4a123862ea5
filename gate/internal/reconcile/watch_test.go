package reconcile_test

import (
	"reflect"
	"slices"

	"github.com/OWNER/rollout-gate/gate/internal/kind"
	"github.com/OWNER/rollout-gate/gate/internal/model"
)

// fields names the field of model.Objects that holds each collection that the cluster serves.
var fields = map[model.Collection]string{
	model.Rollouts: "Rollouts", model.Workloads: "Workloads", model.ReplicaSets: "ReplicaSets", model.Services: "Services",
	model.Runs: "Runs", model.Experiments: "Experiments", model.Events: "Events", model.Pods: "Pods", model.PodEvents: "PodEvents",
}

// store is the API server's copy of one app's objects, and the watches on them.
type store struct {
	stored model.Objects
	// watched holds the collections that the gate has needed so far. It is true once the first list has been sent.
	watched  map[model.Collection]bool
	lastRead map[model.Collection]uint64
}

func list(o *model.Objects, c model.Collection) reflect.Value {
	return reflect.ValueOf(o).Elem().FieldByName(fields[c])
}

func meta(object reflect.Value) *model.Meta {
	return object.FieldByName("Meta").Addr().Interface().(*model.Meta)
}

func named(objects reflect.Value, name string) (reflect.Value, bool) {
	for _, object := range objects.Seq2() {
		if meta(object).Name == name {
			return object, true
		}
	}
	return reflect.Value{}, false
}

// clone keeps the script from changing an object that the gate holds.
func clone(o model.Objects) model.Objects {
	unshare(reflect.ValueOf(&o).Elem())
	return o
}

// unshare replaces all that v points to with copies.
func unshare(v reflect.Value) {
	if !v.CanSet() || v.IsZero() {
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			unshare(v.Field(i))
		}
	case reflect.Pointer:
		copied := reflect.New(v.Type().Elem())
		copied.Elem().Set(v.Elem())
		v.Set(copied)
		unshare(v.Elem())
	case reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.Zero(v.Type()), v))
		for _, element := range v.Seq2() {
			unshare(element)
		}
	case reflect.Map:
		copied := reflect.MakeMap(v.Type())
		for key, value := range v.Seq2() {
			copied.SetMapIndex(key, value)
		}
		v.Set(copied)
	}
}

// publish stores what the script has changed under new resourceVersions, and tells the watches.
func (a *app) publish() {
	before := a.stored
	a.stored = clone(a.objects())
	// The controller writes the Rollout's status last.
	for _, collection := range []model.Collection{
		model.Workloads, model.Pods, model.PodEvents, model.ReplicaSets, model.Services, model.Runs, model.Experiments, model.Events, model.Rollouts,
	} {
		old, current := list(&before, collection), list(&a.stored, collection)
		for _, object := range current.Seq2() {
			if was, existed := named(old, meta(object).Name); existed {
				if meta(object).Version = meta(was).Version; reflect.DeepEqual(was.Interface(), object.Interface()) {
					continue
				}
			}
			a.notify(model.OpPut, collection, object)
		}
		for _, object := range old.Seq2() {
			if _, remains := named(current, meta(object).Name); !remains {
				a.notify(model.OpDelete, collection, object)
			}
		}
	}
	for i, collection := range a.needs() {
		// What a Rollout needs is known only once it has been listed.
		if _, begun := a.watched[collection]; !begun && (i == 0 || a.watched[model.Rollouts]) {
			a.watched[collection] = false
			a.c.after(latency+a.listDelay+a.c.slow[collection], func() { a.sendList(collection) })
		}
	}
}

func (a *app) notify(op model.Op, collection model.Collection, object reflect.Value) {
	a.c.version++
	meta(object).Version = a.c.version
	if !a.watched[collection] || (a.c.watchesStale || a.watchLags) || slices.Contains(a.c.forbidden, collection) {
		return
	}
	batch := model.Batch{Collection: collection}
	objects := list(&batch.Objects, collection)
	objects.Set(reflect.Append(objects, object))
	a.c.emit(model.Change{Op: op, Target: a.ref, Batches: []model.Batch{batch}})
}

func (a *app) needs() []model.Collection {
	plan, err := kind.PlanOf(a.ref.Kind)
	if err != nil {
		a.c.t.Fatal(err)
	}
	collections := []model.Collection{plan.Collection}
	for _, need := range plan.Needs(a.ref.Name, &a.stored) {
		if !need.OnDemand {
			collections = append(collections, need.Collection)
		}
	}
	return collections
}

func (a *app) batch(collection model.Collection) model.Batch {
	if slices.Contains(a.c.forbidden, collection) {
		return model.Batch{Collection: collection, Unreadable: string(collection) + " is forbidden"}
	}
	batch, all := model.Batch{Collection: collection, Version: a.c.version}, clone(a.stored)
	list(&batch.Objects, collection).Set(list(&all, collection))
	return batch
}

func (a *app) sendList(collection model.Collection) {
	a.watched[collection] = true
	a.c.emit(model.Change{Op: model.OpList, Target: a.ref, ServerTime: a.c.clock(), Batches: []model.Batch{a.batch(collection)}})
}

func (a *app) relist() {
	for _, collection := range a.needs() {
		a.sendList(collection)
	}
}

func (a *app) read() model.Change {
	change := model.Change{Op: model.OpRead, Target: a.ref, ServerTime: a.c.clock()}
	for _, collection := range a.needs() {
		change.Batches = append(change.Batches, a.batch(collection))
		a.lastRead[collection] = a.versionOf(collection)
	}
	return change
}

// versionOf returns the resourceVersion of the Rollout, or of the workload that it refers to.
func (a *app) versionOf(collection model.Collection) uint64 {
	if objects := list(&a.stored, collection); objects.Len() > 0 {
		return meta(objects.Index(0)).Version
	}
	return 0
}
