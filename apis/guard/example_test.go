package guard_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/nilsafe/nilsafe/apis/guard"
)

func ExampleGuard_Wrap() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, list(3, "", lamp("desk", 1, `"every":"1h"`), lamp("hall", 2, `"every":"1d"`)))
	}))
	defer server.Close()

	// A controller passes g.Wrap to its rest.Config: cfg.Wrap(g.Wrap).
	g := guard.New(newScheme(), func(w guard.Withheld) { fmt.Println("withheld:", w.Name, w.Path) })
	client := &http.Client{Transport: g.Wrap(http.DefaultTransport)}

	resp, err := client.Get(server.URL + "/apis/example.com/v1/lamps")
	if err != nil {
		log.Fatal(err)
	}
	defer resp.Body.Close()
	var lamps struct{ Items []Lamp }
	err = json.NewDecoder(resp.Body).Decode(&lamps)
	fmt.Println("listed:", lamps.Items[0].Name, len(lamps.Items), err)
	// Output:
	// withheld: hall spec.every
	// listed: desk 1 <nil>
}

func ExampleInstalled() {
	server := serveSchema(`spec: {type: object, properties: {every: {}, fuse: {}, bulbs: {}}}, status: {}`)
	defer server.Close()

	skews, err := guard.Installed(context.Background(), server.Client(), server.URL, newScheme())
	if err != nil {
		log.Fatal(err)
	}
	for _, skew := range skews {
		fmt.Println(skew)
	}
	// Output:
	// the installed CRD of Lamp (example.com/v1) lacks spec.lit, so the server drops that field; apply the CRD that came with this controller: kubectl apply --server-side -f FILE (helm upgrade does not update crds/)
}
