// Package e2e tests the library and the example controllers against an API
// server. All such tests are in this one package, because linking the server is slow.
package e2e

import (
	"io"
	"log"
	"os"
	"testing"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/nilsafe/nilsafe/hack/internal/testserver"
)

var server *testserver.Server

// TestMain hides the logs of the server and the controllers, unless E2E_LOG is set.
func TestMain(m *testing.M) {
	if os.Getenv("E2E_LOG") == "" {
		klog.SetLogger(logr.Discard())
		klog.SetOutput(io.Discard)
	}
	ctrllog.SetLogger(klog.Background())

	var err error
	if server, err = testserver.Start(); err != nil {
		log.Fatal(err)
	}
	code := m.Run()
	if err := server.Stop(); err != nil {
		log.Fatal(err)
	}
	os.Exit(code)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mergePatch(text string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(text)) }
