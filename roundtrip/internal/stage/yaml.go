package stage

import (
	"sigs.k8s.io/yaml"

	"github.com/nilsafe/nilsafe/roundtrip/internal/fieldtree"
)

func yamlStage(k *fieldtree.Kind) *Stage {
	return &Stage{
		Name: YAML, Reencodes: true,
		IfItFails: "The object does not get through YAML. Look at what its marshalers write.",
		run: func(s *Subject) (Result, error) {
			data, err := yaml.JSONToYAML(s.Output)
			if err == nil {
				data, err = yaml.YAMLToJSON(data)
			}
			if err != nil {
				return Result{}, err
			}
			object, err := k.Decode(data)
			if err != nil {
				return Result{}, err
			}
			return reencoded(k, s, object, "The value survives JSON but not YAML. Look at what its marshaler writes.")
		},
	}
}
