package guard

import (
	"net/http"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nilsafe/nilsafe/internal/standin"
)

type transport struct {
	*Guard
	next http.RoundTripper
}

// WrappedRoundTripper lets client-go reach the connections below.
func (t *transport) WrappedRoundTripper() http.RoundTripper { return t.next }

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method != http.MethodGet && req.Method != http.MethodPut || req.Context().Value(rawKey{}) != nil {
		return t.next.RoundTrip(req)
	}
	switch to, ok := route(t.scheme, req.URL.Path); {
	case ok && req.Method == http.MethodPut && to.name != "" && !to.watch:
		return t.write(req, to)
	case ok && req.Method == http.MethodGet &&
		(standin.Asked(req.Context()) || (to.name == "" || to.watch) && !workloadProxy.MatchString(to.prefix)):
		return t.read(req, to)
	}
	return t.next.RoundTrip(req)
}

// workloadProxy matches the subresources through which a pod, a service or a node answers.
var workloadProxy = regexp.MustCompile(`/api/v1/(namespaces/[^/]+/(pods|services)|nodes)/[^/]+/proxy/`)

// A target is a collection, an object or an object's status.
type target struct {
	prefix          string // of the path, before api or apis
	resource        schema.GroupVersionResource
	namespace, name string
	status, watch   bool
}

// route reads a path in a group and version of the scheme. The host's URL may put
// any prefix before it, as proxies for several clusters do.
func route(s *runtime.Scheme, whole string) (target, bool) {
	for path := whole; path != ""; {
		prefix, root := whole[:len(whole)-len(path)], ""
		if root, path, _ = strings.Cut(path, "/"); root != "api" && root != "apis" {
			continue
		}
		var gv schema.GroupVersion
		rest := path
		if root == "apis" {
			gv.Group, rest, _ = strings.Cut(rest, "/")
		}
		if gv.Version, rest, _ = strings.Cut(rest, "/"); !s.IsVersionRegistered(gv) {
			continue
		}
		if to, ok := routeBelow(gv, strings.Split(strings.TrimSuffix(rest, "/"), "/")); ok {
			to.prefix = prefix
			return to, true
		}
	}
	return target{}, false
}

func routeBelow(gv schema.GroupVersion, parts []string) (to target, ok bool) {
	if to.watch = len(parts) > 1 && parts[0] == "watch"; to.watch {
		parts = parts[1:]
	}
	ofNamespace := gv.Group == "" && len(parts) == 3 && (parts[2] == "status" || parts[2] == "finalize")
	if len(parts) > 2 && parts[0] == "namespaces" && !ofNamespace {
		to.namespace, parts = parts[1], parts[2:]
	}
	if to.status = len(parts) == 3 && parts[2] == "status"; to.status {
		parts = parts[:2]
	}
	if len(parts) == 2 {
		to.name = parts[1]
	}
	to.resource = gv.WithResource(parts[0])
	return to, len(parts) <= 2 && parts[0] != ""
}

func mediaType(h http.Header) string {
	name, _, _ := strings.Cut(h.Get("Content-Type"), ";")
	return strings.ToLower(strings.TrimSpace(name))
}
