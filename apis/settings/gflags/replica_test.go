package gflags_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nilsafe/nilsafe/apis/settings"
	"github.com/nilsafe/nilsafe/apis/settings/gflags"
	"github.com/nilsafe/nilsafe/internal/fakenebula"
)

func serve(t *testing.T, h http.Handler) string {
	s := httptest.NewServer(h)
	t.Cleanup(s.Close)
	return s.URL
}

func outcomes(report settings.Report, replica string) map[string]settings.Outcome {
	byKey := map[string]settings.Outcome{}
	for _, r := range report.Results {
		if r.Replica == replica {
			byKey[r.Key] = r.Outcome
		}
	}
	return byKey
}

// naivePut sends flags the way the NebulaGraph operator did: any 200 is a success.
func naivePut(t *testing.T, url, body string) bool {
	req, err := http.NewRequest(http.MethodPut, url+"/flags", strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	return resp.StatusCode == http.StatusOK
}

func TestFlagsOutliveARestart(t *testing.T) {
	const base = "--wal_ttl=14400\n"
	daemon := fakenebula.Start(base)
	url := serve(t, daemon)

	naivePut(t, url, `{"wal_ttl":"300"}`)
	if daemon.Restart(base); daemon.Flag("wal_ttl") != "14400" {
		t.Fatal("a flag that was only sent once should be lost")
	}

	defaults := settings.Layer{Name: "defaults", Values: values{"wal_ttl": "14400", "accept_partial_success": "false"}}
	want := settings.Resolve(defaults, settings.Layer{Name: "spec", Values: values{"wal_ttl": "300", "accept_partial_success": "true"}}).Values()
	file, err := gflags.Render([]byte(base), want)
	if err != nil {
		t.Fatal(err)
	}
	expect := func(when, flags string) {
		t.Helper()
		if got := daemon.Flag("wal_ttl") + " " + daemon.Flag("accept_partial_success"); got != flags {
			t.Errorf("%s: got %s, want %s", when, got, flags)
		}
	}
	settings.Sync(t.Context(), want, gflags.NewReplica(url, nil))
	expect("after Sync", "300 true")
	daemon.Restart(string(file))
	expect("after a restart", "300 true")
	settings.Sync(t.Context(), settings.Resolve(defaults).Values(), gflags.NewReplica(url, nil))
	expect("after their removal", "14400 false")
}

func TestSyncComparesByType(t *testing.T) {
	daemon := fakenebula.Start("")
	replica := gflags.NewReplica(serve(t, daemon)+"/", nil)
	want := values{"accept_partial_success": "YES", "wal-ttl": "0x20000000000001", "v": "010", "memory_tracker_limit_ratio": "1.00", "log_dir": ""}
	for range 2 {
		if err := settings.Sync(t.Context(), want, replica).Err(); err != nil || daemon.Writes() != 1 {
			t.Fatalf("%d writes, %v; want one write in all", daemon.Writes(), err)
		}
	}
}

func TestAnIntegerFlagRefusesAFraction(t *testing.T) {
	url := serve(t, fakenebula.Start("--wal_ttl=300"))
	if got := outcomes(settings.Sync(t.Context(), values{"wal_ttl": "300.0"}, gflags.NewReplica(url, nil)), url); got["wal_ttl"] != settings.Rejected {
		t.Errorf("got %v, want it rejected", got)
	}
}

func TestSyncReportsEachKey(t *testing.T) {
	daemon := fakenebula.Start("")
	daemon.Stick("minloglevel")
	url := serve(t, daemon)
	if !naivePut(t, url, `{"minloglevel":"1","typo":"1","v":"high"}`) {
		t.Fatal("the status alone should hide all three faults")
	}
	want := values{"minloglevel": "1", "typo": "", "v": "high", "enable_authorize": "true", "wal_ttl": "300", "a,b&c": "1", "log_dir": "logs"}
	for i := range 300 { // more than fit in a URL
		want[fmt.Sprint("unknown_", i)] = "1"
	}
	got := outcomes(settings.Sync(t.Context(), want, gflags.NewReplica(url, nil)), url)
	expected := map[string]settings.Outcome{"minloglevel": settings.Ignored, "wal_ttl": settings.Applied, "log_dir": settings.Unchanged}
	for key := range want {
		if expected[key] == "" {
			expected[key] = settings.Rejected
		}
	}
	if diff := cmp.Diff(expected, got); diff != "" {
		t.Error(diff)
	}
}

func TestBrokenReplicasStopNoOther(t *testing.T) {
	answer := func(body string) string {
		return serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }))
	}
	well := serve(t, fakenebula.Start(""))
	broken := values{
		serve(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })): "Timeout",

		serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })): "EOF",

		serve(t, http.RedirectHandler(well, http.StatusFound)): "302",
		answer("<html>"):                   "not the JSON",
		answer("{}"):                       "no list of flags",
		answer(strings.Repeat(" ", 5<<20)): "over the limit",
		"no-scheme":                        "must look like",
	}
	var replicas []settings.Replica
	for url := range broken {
		replicas = append(replicas, gflags.NewReplica(url, &http.Client{Timeout: time.Second}))
	}
	report := settings.Sync(t.Context(), values{"v": "1"}, append(replicas, gflags.NewReplica(well, nil))...)
	for _, r := range report.Results {
		if r.Replica == well && r.Outcome != settings.Applied ||
			r.Replica != well && (r.Outcome != settings.Failed || !strings.Contains(fmt.Sprint(r.Err), broken[r.Replica])) {
			t.Errorf("got %+v, want %s", r, broken[r.Replica])
		}
	}
}
