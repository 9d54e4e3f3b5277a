package stage

import (
	"reflect"

	cbor "k8s.io/apimachinery/pkg/runtime/serializer/cbor/direct"

	"github.com/nilsafe/nilsafe/roundtrip/internal/fieldtree"
)

func cborStage(k *fieldtree.Kind) *Stage {
	return &Stage{
		Name: CBOR, Reencodes: true,
		IfItFails: "The object does not get through CBOR. Look at its MarshalCBOR and UnmarshalCBOR, or add them.",
		run: func(s *Subject) (Result, error) {
			object := reflect.New(k.Type).Interface()
			data, err := cbor.Marshal(s.Object)
			if err == nil {
				err = cbor.Unmarshal(data, object)
			}
			if err != nil {
				return Result{}, err
			}
			return reencoded(k, s, object,
				"The value survives JSON but not CBOR. Make MarshalCBOR and UnmarshalCBOR agree with the JSON methods.")
		},
	}
}
