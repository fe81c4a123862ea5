package decode

import "github.com/OWNER/rollout-gate/gate/internal/argo"

type service struct {
	Metadata metadata
	Spec     struct{ Selector map[string]string }
}

func (w *service) convert() argo.Service {
	return argo.Service{Meta: w.Metadata.meta(), Hash: w.Spec.Selector[HashLabel]}
}
