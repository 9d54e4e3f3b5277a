package gflags_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"

	"github.com/nilsafe/nilsafe/apis/settings"
	"github.com/nilsafe/nilsafe/apis/settings/gflags"
	"github.com/nilsafe/nilsafe/internal/fakenebula"
)

func Example() {
	base := []byte("# Seconds\n--wal_ttl=14400\n")
	daemon := httptest.NewServer(fakenebula.Start(string(base)))
	defer daemon.Close()
	ctx := context.Background()

	live := []string{"wal_ttl", "v"}
	resolved := settings.Resolve(
		settings.Layer{Name: "the defaults", Values: map[string]string{"wal_ttl": "14400", "v": "0"}},
		settings.Layer{Name: "spec.storaged.config", Values: map[string]string{"wal_ttl": "300"}},
	)
	file, err := gflags.Render(base, resolved.Values()) // for replicas that start later
	if err != nil {
		log.Fatal(err)
	}
	hash := resolved.Hash(live...) // for the pod template
	report := settings.Sync(ctx, resolved.Only(live...), gflags.NewReplica(daemon.URL, nil))

	fmt.Printf("%s", file)
	fmt.Println(hash == settings.Resolve().Hash(), report.Condition("FlagsApplied", 1).Reason)
	// Output:
	// # Seconds
	// --wal_ttl=300
	// --v=0
	// true Synced
}
