package stage

import (
	"errors"
	"reflect"

	"github.com/nilsafe/nilsafe/roundtrip/internal/alias"
	"github.com/nilsafe/nilsafe/roundtrip/internal/fieldtree"
)

func deepCopyStage(k *fieldtree.Kind) *Stage {
	return &Stage{
		Name:      DeepCopy,
		IfItFails: "DeepCopyObject fails on this object. Generate it again.",
		run: func(s *Subject) (Result, error) {
			copied := s.Object.DeepCopyObject()
			if reflect.TypeOf(copied) != reflect.TypeOf(s.Object) || reflect.ValueOf(copied).IsNil() {
				return Result{}, errors.New("DeepCopyObject returns nil, or another type")
			}
			losses, err := differences(k, s, copied, "The copy differs from the original, "+
				"so every read from a cache does too. Generate the DeepCopy methods again.")
			shared := advise(alias.Shared(k.Version, s.Object, copied, "the copy"),
				"Changing the copy would change the original, which may be in a cache. "+
					"Generate the DeepCopy methods again.")
			return Result{Losses: append(losses, shared...)}, err
		},
	}
}
