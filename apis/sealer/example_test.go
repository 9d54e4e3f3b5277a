package sealer_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/nilsafe/nilsafe/apis/sealer"
)

const clusterfile = `
apiVersion: sealer.io/v1
kind: Config
metadata:
  name: registry
spec:
  strategy: merge
  path: registry.yaml
  data: |
    tls:
      verify: false
`

func Example() {
	root, err := os.MkdirTemp("", "rootfs")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(root)
	path := filepath.Join(root, "registry.yaml")
	if err := os.WriteFile(path, []byte("port: 5000 # ours\n"), 0o644); err != nil {
		log.Fatal(err)
	}

	if err := sealer.Apply(root, []byte(clusterfile)); err != nil {
		log.Fatal(err)
	}

	merged, _ := os.ReadFile(path)
	fmt.Printf("%s", merged)
	// Output:
	// port: 5000 # ours
	// tls:
	//   verify: false
}
