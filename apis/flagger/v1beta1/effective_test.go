package v1beta1_test

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"

	"github.com/nilsafe/nilsafe/apis/flagger/v1beta1"
)

func canary(t *testing.T, spec string) *v1beta1.Canary {
	t.Helper()
	var c v1beta1.Canary
	if err := yaml.UnmarshalStrict([]byte("{metadata: {namespace: own}, spec: {"+spec+"}}"), &c); err != nil {
		t.Fatal(err)
	}
	return &c
}

// each checks one reading of a Canary for several specs.
func each[T any](t *testing.T, name string, read func(*v1beta1.Canary) T, want map[string]T) {
	t.Helper()
	for spec, value := range want {
		if diff := cmp.Diff(value, read(canary(t, spec))); diff != "" {
			t.Errorf("%s of {%s} (-want +got):\n%s", name, spec, diff)
		}
	}
}

func of[P, T any](part func(*v1beta1.Canary) P, read func(P) T) func(*v1beta1.Canary) T {
	return func(c *v1beta1.Canary) T { return read(part(c)) }
}

func TestEffectiveValues(t *testing.T) {
	spec := (*v1beta1.Canary).GetSpec
	analysis := of(spec, (*v1beta1.CanarySpec).GetAnalysis)
	service := of(spec, (*v1beta1.CanarySpec).GetService)
	hook := func(c *v1beta1.Canary) *v1beta1.CanaryWebhook { return &analysis(c).Webhooks[0] }
	metric := func(c *v1beta1.Canary) *v1beta1.CanaryMetric { return &analysis(c).Metrics[0] }

	each(t, "SkipAnalysis", (*v1beta1.Canary).SkipAnalysis, map[string]bool{
		"": true, "skipAnalysis: false": true, "analysis: {}": false,
		"analysis: {}, skipAnalysis: false": false, "analysis: {}, skipAnalysis: true": true,
	})
	each(t, "deadline", of(spec, (*v1beta1.CanarySpec).GetProgressDeadlineSeconds), map[string]int32{"": 600, "progressDeadlineSeconds: 0": 0})
	each(t, "provider", of(spec, (*v1beta1.CanarySpec).EffectiveProvider), map[string]string{"": "istio", "provider: nginx": "nginx"})
	each(t, "iterations", of(spec, (*v1beta1.CanarySpec).EffectiveIterations), map[string]int{
		"": 0, "provider: kubernetes": 10, "provider: kubernetes, analysis: {iterations: 3}": 3,
	})
	each(t, "interval", of(analysis, (*v1beta1.CanaryAnalysis).EffectiveInterval), map[string]time.Duration{
		"": time.Minute, "analysis: {interval: ''}": time.Minute, "analysis: {interval: 1mX}": time.Minute,
		"analysis: {interval: 0s}": 10 * time.Second, "analysis: {interval: 30s}": 30 * time.Second,
	})
	each(t, "threshold", of(analysis, (*v1beta1.CanaryAnalysis).EffectiveThreshold), map[string]int{
		"": 1, "analysis: {threshold: 0}": 1, "analysis: {threshold: -1}": 1, "analysis: {threshold: 5}": 5,
	})
	each(t, "ready", of(analysis, (*v1beta1.CanaryAnalysis).GetPrimaryReadyThreshold), map[string]int{"": 100, "analysis: {primaryReadyThreshold: 0}": 0})
	each(t, "maxWeight", of(analysis, (*v1beta1.CanaryAnalysis).EffectiveMaxWeight), map[string]int{
		"": 100, "analysis: {maxWeight: 0}": 100, "analysis: {maxWeight: 120}": 120,
		"analysis: {maxWeight: 50, stepWeights: [1, 20]}": 20, "analysis: {stepWeights: [150]}": 100,
	})
	each(t, "strategy", of(analysis, (*v1beta1.CanaryAnalysis).Strategy), map[string]v1beta1.Strategy{
		"": "canary", "analysis: {iterations: 1, match: []}": "blue-green", "analysis: {iterations: 1, match: [{}]}": "ab-testing",
	})
	each(t, "effective strategy", of(spec, (*v1beta1.CanarySpec).EffectiveStrategy), map[string]v1beta1.Strategy{
		"analysis: {stepWeight: 10}": "canary", "analysis: {iterations: 1, match: [{}]}": "ab-testing",
		"provider: kubernetes, analysis: {stepWeight: 10}": "blue-green", "provider: kubernetes, analysis: {iterations: 1, match: [{}]}": "blue-green",
	})
	each(t, "maxAge", of(of(analysis, (*v1beta1.CanaryAnalysis).GetSessionAffinity), (*v1beta1.SessionAffinity).EffectiveMaxAge), map[string]int{
		"": 86400, "analysis: {sessionAffinity: {maxAge: 0}}": 86400, "analysis: {sessionAffinity: {maxAge: -1}}": -1,
	})
	each(t, "hook type", of(hook, (*v1beta1.CanaryWebhook).EffectiveType), map[string]v1beta1.HookType{
		"analysis: {webhooks: [{type: ''}]}": "rollout", "analysis: {webhooks: [{type: event}]}": "event",
	})
	each(t, "hook timeout", of(hook, func(w *v1beta1.CanaryWebhook) time.Duration {
		if d, err := w.EffectiveTimeout(); err == nil {
			return d
		}
		return -1
	}), map[string]time.Duration{
		"analysis: {webhooks: [{}]}": 10 * time.Second, "analysis: {webhooks: [{timeout: '5'}]}": 10 * time.Second,
		"analysis: {webhooks: [{timeout: '5', type: event}]}": -1, "analysis: {webhooks: [{timeout: 1m}]}": time.Minute,
	})
	each(t, "metric interval", of(metric, (*v1beta1.CanaryMetric).EffectiveInterval), map[string]string{
		"analysis: {metrics: [{name: request-duration, interval: ''}]}": "1m", "analysis: {metrics: [{templateRef: {}}]}": "",
	})
	each(t, "targetPort", of(service, (*v1beta1.CanaryService).EffectiveTargetPort), map[string]intstr.IntOrString{
		"service: {port: 80}": intstr.FromInt32(80), "service: {port: 80, targetPort: '0'}": intstr.FromInt32(80),
		"service: {port: 80, targetPort: ''}": intstr.FromString(""),
	})
	each(t, "gateways", of(service, (*v1beta1.CanaryService).EffectiveGateways), map[string][]string{
		"service: {gateways: []}": {"mesh"}, "service: {gateways: [a]}": {"a"},
		"service: {delegation: true}": nil, "service: {delegation: true, gateways: [a]}": nil, "service: {delegation: false}": {"mesh"},
	})
	each(t, "hosts", (*v1beta1.Canary).EffectiveHosts, map[string][]string{
		"targetRef: {name: app}": {"app"}, "targetRef: {name: app}, service: {name: svc, hosts: [a]}": {"a", "svc"}, "service: {hosts: ['*']}": {"*"},
		"targetRef: {name: app}, service: {delegation: true}": nil, "service: {delegation: true, hosts: [a]}": nil,
	})
	each(t, "namespace", func(c *v1beta1.Canary) string { return c.EffectiveNamespace(c.Spec.UpstreamRef.GetNamespace()) },
		map[string]string{"": "own", "upstreamRef: {namespace: other}": "other"})
}

func TestHandWrittenMethodsAcceptNil(t *testing.T) {
	called := 0
	for _, x := range []any{
		(*v1beta1.Canary)(nil), (*v1beta1.CanarySpec)(nil), (*v1beta1.TargetReference)(nil), (*v1beta1.CanaryAnalysis)(nil),
		(*v1beta1.SessionAffinity)(nil), (*v1beta1.CanaryWebhook)(nil), (*v1beta1.CanaryMetric)(nil), (*v1beta1.CanaryService)(nil),
		(*v1beta1.HTTPRewrite)(nil), (*v1beta1.AlertProviderSpec)(nil),
	} {
		v := reflect.ValueOf(x)
		for i := range v.NumMethod() {
			name, method := v.Type().Method(i).Name, v.Method(i)
			if strings.HasPrefix(name, "Effective") || name == "SkipAnalysis" || name == "ServiceNames" || name == "Strategy" {
				method.Call([]reflect.Value{reflect.ValueOf("")}[:method.Type().NumIn()])
				called++
			}
		}
	}
	if called != 24 {
		t.Errorf("called %d methods, want 24", called)
	}
}
