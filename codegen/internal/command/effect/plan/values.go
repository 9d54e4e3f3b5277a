package plan

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/schema/example"
	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
)

// textsByName has what a child demands of a string, by the end of the field's path in lower case.
// A CRD rarely says. Hosts and addresses are those reserved for examples, which lead nowhere.
var textsByName = []struct {
	path  *regexp.Regexp
	texts []string
}{
	{regexp.MustCompile(`pullpolicy$`), []string{"Never", "Always"}},
	{regexp.MustCompile(`service\.?type$`), []string{"NodePort", "ClusterIP"}},
	{regexp.MustCompile(`dnspolicy$`), []string{"Default", "ClusterFirst"}},
	{regexp.MustCompile(`restartpolicy$`), []string{"Always", "OnFailure"}},
	{regexp.MustCompile(`trafficpolicy$`), []string{"Local", "Cluster"}},
	{regexp.MustCompile(`podmanagementpolicy$`), []string{"Parallel", "OrderedReady"}},
	{regexp.MustCompile(`ipfamilypolicy$`), []string{"PreferDualStack", "SingleStack"}},
	{regexp.MustCompile(`ipfamilies\[\*]$`), []string{"IPv4"}},
	{regexp.MustCompile(`sessionaffinity$`), []string{"ClientIP", "None"}},
	{regexp.MustCompile(`pathtype$`), []string{"Exact", "Prefix"}},
	{regexp.MustCompile(`protocol$`), []string{"UDP", "TCP"}},
	{regexp.MustCompile(`accessmodes?(\[\*])?$`), []string{"ReadWriteMany", "ReadWriteOnce"}},
	{regexp.MustCompile(`(schedule|cron)$`), []string{"7 7 * * *", "8 8 * * *"}},
	{regexp.MustCompile(`(interval|timeout|period|duration|delay|ttl)$`), []string{"7m0s", "7m", "8m0s"}},
	{regexp.MustCompile(`(path|dir|directory)$`), []string{"/effect", "/effect2"}},
	{regexp.MustCompile(`(url|uri|endpoint)s?(\[\*])?$`), []string{"http://effect.invalid", "http://effect2.invalid"}},
	{regexp.MustCompile(`(host|hostname|domain|domainname)s?(\[\*])?$`), []string{"effect.invalid", "effect2.invalid"}},
	{regexp.MustCompile(`(cidrs?|sourceranges)(\[\*])?$`), []string{"192.0.2.0/24", "198.51.100.0/24"}},
	{regexp.MustCompile(`(\.|balancer|external)ips?(\[\*])?$`), []string{"192.0.2.7", "192.0.2.8"}},
	{regexp.MustCompile(`image$`), []string{"effect.invalid/effect:1", "effect.invalid/effect:2"}},
	{regexp.MustCompile(`version$`), []string{"1.7.7", "v1.7.7"}},
	{regexp.MustCompile(`(size|storage|memory|capacity)$`), []string{"7Gi", "8Gi"}},
	{regexp.MustCompile(`cpu$`), []string{"700m", "800m"}},
}

var lastNumber = regexp.MustCompile(`(\d{1,9})(\D*)$`)

// scalarValues returns legal values other than the current one, those first that a child is likeliest to take.
func scalarValues(s *server.Schema, path server.Path, current server.Value) (values []server.Value) {
	if !isScalar(s) {
		return nil
	}
	name, limits := strings.ToLower(path.String()), example.LimitsOf(s.Props)
	switch text, isText := current.(string); {
	case limits.Enum != nil:
		values = slices.Clone(limits.Enum)
	case s.Type == "boolean":
		values = []server.Value{true, false}
	case s.Type == "string" || isText || s.XIntOrString && s.Pattern != "":
		// A sample's own value shows the shape best: 1Gi becomes 2Gi, and app:1.4 becomes app:1.5.
		if m := lastNumber.FindStringSubmatchIndex(text); m != nil {
			n, _ := strconv.Atoi(text[m[2]:m[3]])
			values = append(values, text[:m[2]]+strconv.Itoa(n+1)+text[m[3]:])
		}
		for _, known := range textsByName {
			if known.path.MatchString(name) {
				for _, text := range known.texts {
					values = append(values, text)
				}
			}
		}
		if text != "" {
			values = append(values, text+"x")
		}
		values = append(values, "effect", "effect2", "7", "8")
	default:
		if n, ok := current.(int64); ok && n != 0 {
			values = append(values, n+1, n-1)
		}
		if strings.HasSuffix(name, "nodeport") {
			values = append(values, int64(30107))
		} else if strings.HasSuffix(name, "port") {
			values = append(values, int64(8107))
		}
		low, high := limits.Integers()
		values = append(values, int64(7), int64(8), int64(max(low, -1e15))+1, int64(min(high, 1e15)))
	}
	return slices.DeleteFunc(values,
		func(v server.Value) bool { return server.Equal(v, current) || !example.Legal(s, v) })
}
