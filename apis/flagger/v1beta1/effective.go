package v1beta1

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"
)

// Every method here accepts a nil receiver. They say what Flagger does, and it takes some zeros for unset.

// SkipAnalysis reports whether Flagger promotes changes without checks. It
// does when there is no analysis at all, whatever spec.skipAnalysis says.
func (c *Canary) SkipAnalysis() bool {
	return !c.GetSpec().HasAnalysis() || c.GetSpec().GetSkipAnalysis()
}

// ServiceNames returns the names of the three Services that Flagger creates.
func (c *Canary) ServiceNames() (apex, primary, canary string) {
	apex = cmp.Or(c.GetSpec().GetService().GetName(), c.GetSpec().GetTargetRef().GetName())
	return apex, apex + "-primary", apex + "-canary"
}

// EffectiveHosts returns the hosts of the Istio route: those declared, and the
// main Service unless it or "*" is among them. A delegate route has none.
func (c *Canary) EffectiveHosts() []string {
	if c.GetSpec().GetService().GetDelegation() {
		return nil
	}
	hosts := slices.Clone(c.GetSpec().GetService().GetHosts())
	if apex, _, _ := c.ServiceNames(); !slices.Contains(hosts, apex) && !slices.Contains(hosts, "*") {
		hosts = append(hosts, apex)
	}
	return hosts
}

// EffectiveNamespace returns the namespace that a templateRef, providerRef or
// upstreamRef with the given one points into.
func (c *Canary) EffectiveNamespace(declared string) string {
	if c == nil {
		return declared
	}
	return cmp.Or(declared, c.Namespace)
}

// EffectiveProvider returns the provider of a Flagger that runs with its default flags.
func (s *CanarySpec) EffectiveProvider() string { return cmp.Or(s.GetProvider(), "istio") }

// EffectiveMetricsServer returns the Prometheus of a Flagger that runs with its default flags.
func (s *CanarySpec) EffectiveMetricsServer() string {
	return cmp.Or(s.GetMetricsServer(), "http://prometheus:9090")
}

// EffectiveIterations returns the number of rounds. The provider kubernetes
// cannot shift traffic, so it makes 10 where none are declared.
func (s *CanarySpec) EffectiveIterations() int {
	if s.GetProvider() == "kubernetes" {
		return positiveOr(s.GetAnalysis().GetIterations(), 10) // nilsafe:allow=zero-overridden
	}
	return s.GetAnalysis().GetIterations()
}

// EffectiveKind returns the workload's kind. Flagger takes any that it does not know for Deployment.
func (r *TargetReference) EffectiveKind() string {
	if kind := r.GetKind(); kind == "DaemonSet" || kind == "Service" {
		return kind
	}
	return "Deployment"
}

// Strategy is a way of rolling out.
type Strategy string

// The strategies.
const (
	StrategyCanary    Strategy = "canary"
	StrategyBlueGreen Strategy = "blue-green"
	StrategyABTesting Strategy = "ab-testing"
)

// EffectiveStrategy returns the way in which Flagger rolls out. The provider
// kubernetes cannot shift or match traffic, so with it that is always blue-green.
func (s *CanarySpec) EffectiveStrategy() Strategy {
	if s.GetProvider() == "kubernetes" {
		return StrategyBlueGreen
	}
	return s.GetAnalysis().Strategy()
}

// Strategy returns the way of rolling out that the analysis asks for. The provider
// may overrule it: [CanarySpec.EffectiveStrategy] tells what Flagger runs.
func (a *CanaryAnalysis) Strategy() Strategy {
	switch {
	case a.GetIterations() <= 0:
		return StrategyCanary
	case len(a.GetMatch()) > 0:
		return StrategyABTesting
	}
	return StrategyBlueGreen
}

// EffectiveInterval returns the time between two rounds: a minute if the
// interval is unset or no duration, and never under ten seconds.
func (a *CanaryAnalysis) EffectiveInterval() time.Duration {
	interval, err := time.ParseDuration(a.GetInterval())
	if err != nil {
		return time.Minute
	}
	return max(interval, 10*time.Second)
}

// EffectiveThreshold returns how many checks may fail, which is at least 1.
func (a *CanaryAnalysis) EffectiveThreshold() int {
	return positiveOr(a.GetThreshold(), 1) // nilsafe:allow=zero-overridden
}

// EffectiveMaxWeight returns the percentage of traffic at which a rollout ends.
func (a *CanaryAnalysis) EffectiveMaxWeight() int {
	if steps := a.GetStepWeights(); len(steps) > 0 {
		return min(steps[len(steps)-1], 100)
	}
	return positiveOr(a.GetMaxWeight(), 100) // nilsafe:allow=zero-overridden
}

// EffectiveMirrorWeight returns the percentage of requests that mirroring copies.
func (a *CanaryAnalysis) EffectiveMirrorWeight() int {
	return positiveOr(a.GetMirrorWeight(), 100) // nilsafe:allow=zero-overridden
}

// EffectiveMaxAge returns the cookie's life in seconds.
func (s *SessionAffinity) EffectiveMaxAge() int {
	return cmp.Or(s.GetMaxAge(), (*SessionAffinity)(nil).GetMaxAge()) // nilsafe:allow=zero-overridden
}

// EffectiveType returns when the webhook is called.
func (w *CanaryWebhook) EffectiveType() HookType { return cmp.Or(w.GetType(), RolloutHook) }

// EffectiveTimeout returns how long Flagger waits for the webhook, or the error
// with which it fails the call.
func (w *CanaryWebhook) EffectiveTimeout() (time.Duration, error) {
	if text := w.GetTimeout(); len(text) > 1 || text != "" && w.GetType() == EventHook {
		return time.ParseDuration(text)
	}
	return 10 * time.Second, nil
}

// EffectiveInterval returns the span of time that is measured. Flagger gives a
// metric with only a templateRef no default.
func (m *CanaryMetric) EffectiveInterval() string {
	builtIn := m.GetName() == "request-success-rate" || m.GetName() == "request-duration"
	switch {
	case m.HasInterval() && m.GetInterval() != "":
		return m.GetInterval()
	case m.HasTemplateRef() && !builtIn && m.GetQuery() == "":
		return ""
	}
	return (*CanaryMetric)(nil).GetInterval()
}

// EffectivePortName returns the name of the Services' port.
func (s *CanaryService) EffectivePortName() string {
	return cmp.Or(s.GetPortName(), (*CanaryService)(nil).GetPortName())
}

// EffectiveTargetPort returns the container's port.
func (s *CanaryService) EffectiveTargetPort() intstr.IntOrString {
	if target := s.GetTargetPort(); target.String() != "0" {
		return target
	}
	return intstr.FromInt32(s.GetPort())
}

// EffectiveGateways returns the gateways of the Istio route. A delegate route has none.
func (s *CanaryService) EffectiveGateways() []string {
	if s.GetDelegation() {
		return nil
	}
	if len(s.GetGateways()) == 0 {
		return (*CanaryService)(nil).GetGateways()
	}
	return s.GetGateways()
}

// EffectiveType returns how the path is rewritten.
func (r *HTTPRewrite) EffectiveType() string {
	if r.GetType() == "ReplacePrefixMatch" {
		return r.GetType()
	}
	return (*HTTPRewrite)(nil).GetType()
}

// EffectiveChannel returns where messages appear.
func (s *AlertProviderSpec) EffectiveChannel() string {
	return cmp.Or(s.GetChannel(), (*AlertProviderSpec)(nil).GetChannel())
}

// EffectiveUsername returns who messages are from.
func (s *AlertProviderSpec) EffectiveUsername() string {
	return cmp.Or(s.GetUsername(), (*AlertProviderSpec)(nil).GetUsername())
}

func positiveOr(n, otherwise int) int {
	if n > 0 {
		return n
	}
	return otherwise
}
