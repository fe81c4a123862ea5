package result

// Map returns a copy of the run with every text that may come from a cluster
// or a user passed through clean. No list in the copy is nil, so that none is
// null in JSON.
func (r Run) Map(clean func(string) string) Run {
	all := func(texts ...*string) {
		for _, text := range texts {
			*text = clean(*text)
		}
	}
	one := func(text *string) { all(text) }
	all(&r.Message, &r.Next, &r.UndoArguments)
	part := func(p *Part) { all(&p.What, &p.Detail) }
	r.TakenBack, r.NotTakenBack, r.NotConfirmed = each(r.TakenBack, part), each(r.NotTakenBack, part), each(r.NotConfirmed, part)
	r.StillServing = each(r.StillServing, part)
	r.Warnings = each(r.Warnings, func(w *Warning) { all(&w.Message) })
	r.Objects = each(r.Objects, func(o *Object) { all(&o.Kind, &o.Namespace, &o.Name, &o.Message) })
	r.Rollouts = each(r.Rollouts, func(o *Rollout) {
		all(&o.Cluster, &o.Namespace, &o.Name, &o.Message, &o.Next, &o.Serving, &o.PodHash)
		o.Images = each(o.Images, one)
		o.Proofs = each(o.Proofs, func(p *Proof) { all(&p.Message) })
		o.Analysis = each(o.Analysis, func(a *Analysis) {
			all(&a.Name)
			a.Metrics = each(a.Metrics, func(m *Metric) {
				all(&m.Name, &m.Condition, &m.Message)
				m.Values = each(m.Values, one)
			})
		})
		o.Evidence = each(o.Evidence, func(e *Evidence) {
			all(&e.Kind, &e.Name, &e.Message, &e.Remark) // a sync result of Argo CD has whatever kind its manifest gave
			e.Log = each(e.Log, one)
		})
		o.Actions = each(o.Actions, func(a *Action) { all(&a.Message) })
		o.Warnings = each(o.Warnings, func(w *Warning) { all(&w.Message) })
		o.Timeline = each(o.Timeline, func(m *Moment) { all(&m.Message) })
	})
	return r
}

func each[T any](list []T, edit func(*T)) []T {
	edited := append([]T{}, list...)
	for i := range edited {
		edit(&edited[i])
	}
	return edited
}
