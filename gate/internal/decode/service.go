package decode

import "github.com/OWNER/rollout-gate/gate/internal/model"

type service struct {
	Metadata metadata
	Spec     struct{ Selector map[string]string }
}

func (w *service) convert() model.Service {
	return model.Service{Meta: w.Metadata.meta(), Hash: w.Spec.Selector[HashLabel]}
}
