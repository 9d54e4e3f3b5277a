package guard_test

import (
	"bufio"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/nilsafe/nilsafe/apis/guard"
	"github.com/nilsafe/nilsafe/internal/standin"
)

const broken = `"every":"1d"`

func list(version int, next string, items ...string) string {
	return fmt.Sprintf(`{"apiVersion":"example.com/v1","items":[%s],"kind":"LampList","metadata":{"continue":%q,"resourceVersion":"%d"}}`+"\n",
		strings.Join(items, ","), next, version)
}

func event(eventType, object string) string {
	return fmt.Sprintf(`{"type":%q,"object":%s}`+"\n", eventType, object)
}

func TestListsLoseJustWhatDoesNotDecode(t *testing.T) {
	for bad := range 1 << 4 { // each choice among four items
		var all, good, reports []string
		for i := range 4 {
			name := fmt.Sprint("n", i)
			if bad>>i&1 == 0 {
				good = append(good, lamp(name, 1, `"every":"1h","newer":"`+strings.Repeat(`]\"`, 1000*i)+`"`))
				all = append(all, good[len(good)-1])
			} else {
				all, reports = append(all, lamp(name, 1, broken)), append(reports, "Lamp a/"+name+" spec.every")
			}
		}
		r := newRig(t)
		if got, want := r.get(collection, list(7, "more", all...)), list(7, "more", good...); got != want || !slices.Equal(r.reports, reports) {
			t.Errorf("got %.400s with %q\nwant %.400s with %q", got, r.reports, want, reports)
		}
	}
}

func TestListsOfEveryForm(t *testing.T) {
	const good, bad = `{"metadata":{"name":"good"}}`, `{"metadata":{"name":"bad"},"spec":{"bulbs":[{},{"watts":300}]}}`
	const badService = `{"metadata":{"name":"bad"},"spec":{"ports":1}}`
	for _, tc := range []struct{ name, path, form, bad, report string }{
		{"only the list has a kind", collection, `{"items":[%s],"kind":"LampList"}`, bad, "Lamp /bad spec.bulbs[1].watts"},
		{"a built-in kind", "/api/v1/services", `{"kind":"ServiceList","apiVersion":"v1","metadata":{},"items":[%s]}`, badService, "Service /bad spec.ports"},
		{"white space", collection, " {\n \"items\" : [ %s\n ] ,\n \"kind\" : \"LampList\" }", bad, "Lamp /bad spec.bulbs[1].watts"},
		{"a host with a prefix", "/api/v1/clusters/c/proxy" + collection, `{"items":[%s]}`, lamp("bad", 1, broken), "Lamp a/bad spec.every"},
		{"a panic", "/apis/example.com/v1/lamps", `{"items":[%s]}`, lamp("bad", 1, `"fuse":1`), "Lamp a/bad spec.fuse"},
		{"too deep", collection, `{"items":[%s]}`, lamp("bad", 1, `"x":`+strings.Repeat("[", 9997)+strings.Repeat("]", 9997)), "Lamp a/bad "},
	} {
		r := newRig(t)
		got := r.get(tc.path, fmt.Sprintf(tc.form, tc.bad+","+good))
		if want := fmt.Sprintf(tc.form, good); strings.Join(strings.Fields(got), "") != strings.Join(strings.Fields(want), "") || !slices.Equal(r.reports, []string{tc.report}) {
			t.Errorf("%s: got %.200s with %q", tc.name, got, r.reports)
		}
	}
}

// The source never ends, which shows that nothing waits for that.
func TestOtherRepliesStreamThrough(t *testing.T) {
	bad := lamp("bad", 1, broken)
	other := strings.Replace(bad, "Lamp", "Torch", 1)
	partial := strings.NewReplacer("Lamp", "PartialObjectMetadata", "example.com", "meta.k8s.io").Replace(bad)
	for path, text := range map[string]string{
		collection + "/bad":                       bad,
		collection + "/bad/scale":                 list(1, "", bad),
		"/apis/example.com/v2/lamps":              list(1, "", bad),
		"/apis/example.com/v1/torches":            `{"apiVersion":"example.com/v1","items":[` + other + `,{"a`,
		"/apis/example.com/v1/torches?watch=true": event("ADDED", other) + `{"a`,
		collection + "?watch=1":                   event("ADDED", partial) + `{"a`,
		collection + "?table":                     `{"kind":"Table","apiVersion":"meta.k8s.io/v1","rows":[{"object":` + bad,
		collection + "?metadata":                  `{"kind":"PartialObjectMetadataList","apiVersion":"meta.k8s.io/v1","items":[` + partial + `,{"a`,
		collection + "?nonsense":                  `<html>`,

		"/api/v1/namespaces/a/services/https:s:443/proxy" + collection: list(1, "", bad),
		"/hub/api/v1/namespaces/a/pods/p/proxy/x" + collection:         list(1, "", bad),
		"/api/v1/nodes/n/proxy" + collection + "?watch=1":              event("ADDED", bad),
	} {
		reader, writer := io.Pipe()
		go func() { _, _ = writer.Write([]byte(text)) }()
		req, _ := http.NewRequest(http.MethodGet, "https://127.0.0.1"+path, nil)
		r := newRig(t)
		resp, err := r.Wrap(roundTripper(func(*http.Request) (*http.Response, error) { return reply(t, http.StatusOK, reader), nil })).RoundTrip(req)
		if err != nil {
			t.Fatal(err)
		}
		giveUp := time.AfterFunc(time.Minute, func() { writer.Close() })
		got := make([]byte, len(text))
		if _, err := io.ReadFull(resp.Body, got); err != nil || string(got) != text || !giveUp.Stop() || len(r.reports) > 0 {
			t.Errorf("%s: got %s, %v, %q", path, got, err, r.reports)
		}
		resp.Body.Close()
	}
}

func TestWatch(t *testing.T) {
	good, bad := lamp("good", 1, ""), lamp("bad", 2, broken)
	bookmark := event("BOOKMARK", `{"apiVersion":"example.com/v1","kind":"Lamp","metadata":{"resourceVersion":"9"}}`)
	expired := event("ERROR", `{"kind":"Status","apiVersion":"v1","status":"Failure","code":410}`)
	text := expired + event("ADDED", bad) + event("ADDED", good) + event("MODIFIED", bad) + bookmark + event("DELETED", bad) + event("DELETED", good)
	want := expired + event("ADDED", good) + bookmark + event("DELETED", strings.Replace(bad, `,"spec":{`+broken+`}`, "", 1)) + event("DELETED", good)
	for _, path := range []string{collection + "?watch=true", collection + "?watch", "/apis/example.com/v1/watch/namespaces/a/lamps/bad"} {
		r := newRig(t)
		if got, err := r.read(path, strings.NewReader(text)); err != nil || got != want || len(r.reports) != 2 {
			t.Errorf("%s: got %s%v, %q", path, got, err, r.reports)
		}
		if got := r.get(path, text); !slices.Equal(strings.Fields(got), strings.Fields(want)) {
			t.Errorf("%s, byte by byte: got %s", path, got)
		}
	}
}

func TestTransportReportsAndWithholdsNothing(t *testing.T) {
	good, bad := lamp("good", 1, ""), lamp("bad", 2, broken)
	standIn := string(standin.For([]byte(bad), "spec.every has a value that its Go type cannot decode"))
	for path, form := range map[string]string{
		collection:              list(3, "", "%[1]s", good, "%[1]s"),
		collection + "?watch=1": event("ADDED", "%[1]s") + event("ADDED", good) + event("DELETED", "%[1]s"),
	} {
		for ctx, want := range map[context.Context]string{t.Context(): bad, standin.Ask(t.Context()): standIn} {
			reports := ""
			wrap := guard.Transport(newScheme(), func(w guard.Withheld) { reports += w.Err.Error() })
			req, _ := http.NewRequestWithContext(ctx, http.MethodGet, "https://127.0.0.1"+path, nil)
			resp, err := wrap(roundTripper(func(*http.Request) (*http.Response, error) {
				return reply(t, http.StatusOK, strings.NewReader(fmt.Sprintf(form, bad))), nil
			})).RoundTrip(req)
			if err != nil {
				t.Fatal(err)
			}
			got, err := io.ReadAll(resp.Body)
			if resp.Body.Close(); err != nil || string(got) != fmt.Sprintf(form, want) {
				t.Errorf("%s: got %s, %v", path, got, err)
			}
			if strings.Count(reports, "spec.every") != 2 || strings.Contains(reports, "1d") {
				t.Errorf("%s: the reports are %q", path, reports)
			}
		}
	}
}

func TestAReplyCutAtAnyByte(t *testing.T) {
	good, bad := lamp("good", 1, ""), lamp("bad", 2, broken)
	for path, text := range map[string]string{collection: list(3, "", good, bad, good), collection + "?watch=true": event("ADDED", good) + event("ADDED", bad)} {
		for size := range len(text) - 1 {
			got, err := newRig(t).read(path, io.MultiReader(strings.NewReader(text[:size]), iotest.ErrReader(io.ErrUnexpectedEOF)))
			if !errors.Is(err, io.ErrUnexpectedEOF) || strings.Contains(got, bad+"}") || path == collection && json.Valid([]byte(got)) {
				t.Fatalf("%s, cut at %d: got %s, %v", path, size, got, err)
			}
		}
	}
}

func TestAnEndlessObjectIsRefused(t *testing.T) {
	huge := lamp("huge", 1, `"x":"`+strings.Repeat("x", 70<<20)+`"`)
	if got, err := newRig(t).read(collection+"?watch=true", strings.NewReader(event("ADDED", huge))); got != "" || err == nil || !strings.Contains(err.Error(), "32 MiB") {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
}

func TestWhatIsWithheldNow(t *testing.T) {
	const watch, selected = collection + "?watch=true", "&labelSelector=a"
	bad := func(version int) string { return lamp("x", version, broken) }
	good := func(version int) string { return lamp("x", version, "") }
	endOfInitial := event("BOOKMARK", `{"apiVersion":"example.com/v1","kind":"Lamp","metadata":{"resourceVersion":"9","annotations":{"k8s.io/initial-events-end":"true"}}}`)
	for _, tc := range []struct {
		name  string
		after []string // paths and replies, after version 5 was withheld from a watch
		want  string
	}{
		{"nothing more", nil, "withheld"},
		{"fixed", []string{watch, event("MODIFIED", good(6))}, "fixed"},
		{"fixed in a list", []string{collection, list(9, "", good(6))}, "fixed"},
		{"fixed and deleted", []string{watch, event("MODIFIED", good(6)) + event("DELETED", good(7))}, "gone"},
		{"deleted", []string{watch, event("DELETED", bad(6))}, "gone"},
		{"deleted and made again", []string{watch, event("DELETED", bad(6)) + event("ADDED", bad(7))}, "withheld"},
		{"a slow list from before it broke", []string{collection, list(4, "", good(4))}, "withheld"},
		{"a slow list from before it was made", []string{collection, list(4, "")}, "withheld"},
		{"a slow list from before the fix", []string{watch, event("MODIFIED", good(6)), collection, list(5, "", bad(5))}, "fixed"},
		{"a slow list from before the deletion", []string{watch, event("DELETED", bad(6)), collection, list(5, "", bad(5))}, "gone"},
		{"a relist has it", []string{collection, list(9, "", bad(5))}, "withheld"},
		{"a relist lacks it", []string{collection, list(9, "")}, "gone"},
		{"a first page lacks it", []string{collection, list(9, "more")}, "withheld"},
		{"only the last page lacks it", []string{collection, list(9, "more", bad(5)), collection + "?continue=more", list(9, "")}, "withheld"},
		{"initial events have it", []string{watch + "&sendInitialEvents=true", event("ADDED", bad(5)) + endOfInitial}, "withheld"},
		{"initial events lack it", []string{watch + "&sendInitialEvents=true", endOfInitial}, "gone"},
		{"another namespace lacks it", []string{"/apis/example.com/v1/namespaces/b/lamps", list(9, "")}, "withheld"},
		{"another resource lacks it", []string{"/apis/example.com/v1/torches", list(9, "")}, "withheld"},
		{"a selection lacks it", []string{collection + "?" + selected, list(9, "")}, "withheld"},
		{"it leaves a selection", []string{watch + selected, event("ADDED", bad(5)) + event("DELETED", bad(6))}, "withheld"},
		{"it leaves the only selection", []string{watch, event("DELETED", bad(6)), watch + selected, event("ADDED", bad(7)) + event("DELETED", bad(8))}, "gone"},
	} {
		r, key := newRig(t), types.NamespacedName{Namespace: "a", Name: "x"}
		r.get(watch, event("ADDED", bad(5)))
		for step := range slices.Chunk(tc.after, 2) {
			r.get(step[0], step[1])
		}
		states := map[[2]bool]string{{true, true}: "withheld", {false, true}: "fixed", {false, false}: "gone"}
		if got := states[[2]bool{r.Withholds(&Lamp{}, key), r.MayHide(&Lamp{}, key)}]; got != tc.want {
			t.Errorf("%s: it is %s, want %s", tc.name, got, tc.want)
		}
		if r.MayHide(&Lamp{}, types.NamespacedName{Namespace: "b", Name: "x"}) {
			t.Errorf("%s: an object that was never seen is hidden", tc.name)
		}
	}
}

func TestCompressionAndRaw(t *testing.T) {
	good, bad := lamp("good", 1, ""), lamp("bad", 1, broken)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json; charset=utf-8")
		w.Header().Set("Content-Encoding", "gzip")
		zipped := gzip.NewWriter(w)
		fmt.Fprint(zipped, list(1, "", good, bad))
		zipped.Close()
	}))
	defer server.Close()
	client := &http.Client{Transport: guard.New(newScheme(), nil).Wrap(server.Client().Transport)}
	for _, tc := range []struct {
		ctx          context.Context
		accept, want string
	}{{t.Context(), "", list(1, "", good)}, {t.Context(), "gzip", list(1, "", good)}, {guard.Raw(t.Context()), "", list(1, "", good, bad)}} {
		req, _ := http.NewRequestWithContext(tc.ctx, http.MethodGet, server.URL+collection, nil)
		req.Header.Set("Accept-Encoding", tc.accept)
		resp, err := client.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		got, err := io.ReadAll(resp.Body)
		resp.Body.Close()
		if err != nil || string(got) != tc.want || resp.Header.Get("Content-Encoding") != "" || resp.ContentLength != -1 {
			t.Errorf("Accept-Encoding %q: got %q, %v, %v", tc.accept, got, err, resp.Header)
		}
	}
}

// Watches that wait in the middle of an event are ended in both ways, side by side.
func TestEndingAWatchLeavesNothing(t *testing.T) {
	before := runtime.NumGoroutine()
	first := event("ADDED", lamp("good", 1, ""))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, event("ADDED", lamp("bad", 1, broken)), first, first[:30])
		w.(http.Flusher).Flush()
		<-req.Context().Done()
	}))
	g := guard.New(newScheme(), nil)
	client := &http.Client{Transport: g.Wrap(server.Client().Transport)}
	var watches sync.WaitGroup
	for i := range 20 {
		watches.Add(1)
		go func() {
			defer watches.Done()
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			req, _ := http.NewRequestWithContext(ctx, http.MethodGet, server.URL+collection+"?watch=true", nil)
			resp, err := client.Do(req)
			if err != nil {
				t.Error(err)
				return
			}
			defer resp.Body.Close()
			lines := bufio.NewReader(resp.Body)
			if got, err := lines.ReadString('\n'); got != first || !g.Withholds(&Lamp{}, types.NamespacedName{Namespace: "a", Name: "bad"}) {
				t.Errorf("got %q, %v", got, err)
			}
			body := resp.Body
			end := []func(){cancel, func() { body.Close() }}[i%2]
			time.AfterFunc(time.Millisecond, end)
			if _, err := lines.ReadString('\n'); err == nil || i%2 == 0 && !errors.Is(err, context.Canceled) {
				t.Errorf("the watch ended with %v", err)
			}
		}()
	}
	watches.Wait()
	server.Close() // waits for the handlers, and so for every connection to end
	for deadline := time.Now().Add(time.Minute); runtime.NumGoroutine() > before; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%d goroutines are left, of %d before", runtime.NumGoroutine(), before)
		}
	}
}

// FuzzFilter checks that a reply from which nothing is withheld arrives unchanged.
func FuzzFilter(f *testing.F) {
	f.Add(list(1, "", lamp("a", 1, ""), lamp("b", 1, broken)))
	f.Add(`{"items":[{},null, 1],"kind":"LampList"}`)
	f.Add(event("ADDED", lamp("a", 1, "")) + event("BOOKMARK", "{}") + "[")
	f.Fuzz(func(t *testing.T, text string) {
		for _, path := range []string{collection, collection + "?watch=true"} {
			r := newRig(t)
			got := r.get(path, text)
			valid := json.Valid([]byte(text))
			if valid && path == collection && !json.Valid([]byte(got)) || valid && len(r.reports) == 0 && got != text && !strings.Contains(got, "DELETED") {
				t.Errorf("%s: got %q", path, got)
			}
		}
	})
}

func TestOneClusterSaysNothingOfAnother(t *testing.T) {
	const first = "https://127.0.0.1/clusters/1"
	for _, second := range []string{"https://127.0.0.1/clusters/2", "https://127.0.0.1:2/clusters/1"} {
		g, key := guard.New(newScheme(), nil), types.NamespacedName{Namespace: "a", Name: "bad"}
		for _, step := range []struct {
			url, text string
			withheld  bool
		}{
			{first + collection, list(1, "", lamp("bad", 1, broken)), true},
			{second + collection, list(5, "", lamp("bad", 5, "")), true},
			{second + collection + "?watch=1", event("DELETED", lamp("bad", 6, "")), true},
			{second + collection, list(7, ""), true},
			{first + collection, list(2, ""), false},
		} {
			req, _ := http.NewRequest(http.MethodGet, step.url, nil)
			resp, err := g.Wrap(roundTripper(func(*http.Request) (*http.Response, error) {
				return reply(t, http.StatusOK, strings.NewReader(step.text)), nil
			})).RoundTrip(req)
			if err != nil {
				t.Fatal(err)
			}
			_, err = io.ReadAll(resp.Body)
			resp.Body.Close()
			if err != nil || g.Withholds(&Lamp{}, key) != step.withheld || g.MayHide(&Lamp{}, key) != step.withheld {
				t.Errorf("after %s from %s: %v, and withheld is not %v", step.text, step.url, err, step.withheld)
			}
		}
	}
}
