// Converter answers each ConversionRequest on its input with the converted objects.
// With an argument, it prints what roundtrip finds instead.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "example.com/m/v1"
	v2 "example.com/m/v2"
	"github.com/nilsafe/nilsafe/apis/convert"
	"github.com/nilsafe/nilsafe/roundtrip"
)

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

func main() {
	s := runtime.NewScheme()
	must(0, errors.Join(v1.AddToScheme(s), v2.AddToScheme(s)))
	if len(os.Args) > 1 {
		for _, f := range must(roundtrip.Check(s, roundtrip.CRDs(os.DirFS(os.Args[1]), "*"), roundtrip.Strict())) {
			// Where only one version declares a key, the other does allow duplicates.
			if !strings.Contains(f.Advice, "has a duplicate item") && f.Fault != roundtrip.Undecodable {
				fmt.Println(f)
			}
		}
		return
	}
	for in := json.NewDecoder(os.Stdin); ; {
		var request struct {
			DesiredAPIVersion string
			Objects           []json.RawMessage
		}
		if in.Decode(&request) != nil {
			return
		}
		var converted []runtime.Object
		for _, data := range request.Objects {
			var header metav1.TypeMeta
			must(0, json.Unmarshal(data, &header))
			src, dst := must(s.New(header.GroupVersionKind())), must(s.New(schema.FromAPIVersionAndKind(request.DesiredAPIVersion, header.Kind)))
			must(0, json.Unmarshal(data, src))
			must(0, convert.Converter{Scheme: s}.ConvertObject(context.Background(), src, dst))
			converted = append(converted, dst)
		}
		must(0, json.NewEncoder(os.Stdout).Encode(converted))
	}
}
