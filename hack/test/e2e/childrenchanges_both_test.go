package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/nilsafe/nilsafe/hack/internal/testserver"
)

const (
	claims  = `volumeClaimTemplates: [{metadata: {name: v}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]`
	backend = `{service: {name: s, port: {number: 80}}}`
	scaled  = `scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}, maxReplicas: 3`
	roleRef = `roleRef: {kind: Role, name: r}`
)

// declarations has, for each kind, forms of which any may follow any other.
var declarations = map[string][]string{
	"ConfigMap": {
		`metadata: {labels: {app: a, tier: x}, annotations: {a: b}}, data: {a: "1", b: "2"}`,
		`metadata: {labels: {app: a}}, data: {a: ""}, binaryData: {c: AA==}`, `data: {}`, ``,
	},
	"Secret": {`stringData: {a: hush, b: hush}`, `stringData: {a: ""}, data: {c: AA==}`, ``},
	"Deployment": {
		`spec: {SELECTOR, POD()}`,
		`spec: {SELECTOR, strategy: {type: Recreate}, replicas: 0, POD(env: [{name: A, value: ""}], args: [])}`,
		`spec: {SELECTOR, minReadySeconds: 9, paused: true, replicas: 3, POD(env: [{name: A, value: x}, {name: B}], args: [a, b])}`,
		`spec: {SELECTOR, strategy: {rollingUpdate: {maxSurge: 0}}, POD(env: [{name: B}, {name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}])}`,
		`spec: {SELECTOR, POD(livenessProbe: {httpGet: {port: 1}}, ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}])}`,
		`spec: {SELECTOR, POD(livenessProbe: {exec: {command: [a]}}, resources: {limits: {cpu: 0.1m}}, securityContext: {runAsUser: 0})}`,
		`spec: {SELECTOR, POD(resources: {limits: {}}, securityContext: {})(volumes: [{name: v, emptyDir: {}}]))}`,
		`spec: {SELECTOR, POD()(volumes: [{name: v, emptyDir: {medium: Memory}}], serviceAccountName: a, nodeSelector: {a: b}))}`,
		`spec: {SELECTOR, POD()(volumes: [{name: v, secret: {secretName: s}}], tolerations: [{key: a}], enableServiceLinks: false))}`,
		`spec: {SELECTOR, POD()(volumes: [{name: v}], hostPID: true))}`,
	},
	"StatefulSet": {
		`spec: {SELECTOR, ` + claims + `, POD()}`,
		`spec: {SELECTOR, ` + claims + `, replicas: 0, updateStrategy: {type: OnDelete}, POD(args: [a])}`,
		`spec: {SELECTOR, ` + claims + `, minReadySeconds: 1, updateStrategy: {rollingUpdate: {partition: 1}}, POD()}`,
	},
	"Service": {
		`spec: {ports: [{port: 80}], selector: {app: a, tier: x}}`,
		`spec: {type: NodePort, externalTrafficPolicy: Local, ports: [{name: a, port: 80, targetPort: 8080}, {name: b, port: 81}]}`,
		`spec: {type: LoadBalancer, sessionAffinity: ClientIP, ports: [{port: 81}], selector: {app: a}}`,
		`spec: {type: LoadBalancer, externalTrafficPolicy: Local, loadBalancerSourceRanges: [192.0.2.0/24], ports: [{port: 80}]}`,
		`spec: {type: ExternalName, externalName: example.com}`,
	},
	"Ingress": {
		`spec: {defaultBackend: ` + backend + `}`, `spec: {defaultBackend: {service: {name: s, port: {name: http}}}}`,
		`spec: {tls: [{secretName: s}], rules: [{http: {paths: [{path: /, pathType: Prefix, backend: ` + backend + `}]}}]}`,
	},
	"Job": {
		`spec: {POD()(restartPolicy: Never))}`, `spec: {suspend: true, completions: 1, parallelism: 0, POD()(restartPolicy: Never))}`,
		`spec: {ttlSecondsAfterFinished: 0, POD()(restartPolicy: Never))}`,
	},
	"Role":        {`rules: [{apiGroups: [""], resources: [pods], verbs: [get, list]}]`, `rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]`, ``},
	"RoleBinding": {roleRef + `, subjects: [{kind: User, name: a}, {kind: User, name: b}]`, roleRef + `, subjects: []`, roleRef},
	// In these, an empty selector or rule means everything, and none means nothing.
	"NetworkPolicy": {
		`spec: {podSelector: {matchLabels: {app: a}}, policyTypes: [Ingress], ingress: [{from: [{namespaceSelector: {}}]}]}`,
		`spec: {podSelector: {}, policyTypes: [Ingress], ingress: [{}]}`, `spec: {policyTypes: [Ingress, Egress], ingress: []}`,
	},
	"PodDisruptionBudget": {`spec: {SELECTOR, minAvailable: 1}`, `spec: {selector: {}, maxUnavailable: 0}`, ``},
	"HorizontalPodAutoscaler": {
		`spec: {` + scaled + `}`, `spec: {` + scaled + `, minReplicas: 2, behavior: {scaleDown: {stabilizationWindowSeconds: 0}}}`,
		`spec: {` + scaled + `, metrics: [{type: Resource, resource: {name: memory, target: {type: AverageValue, averageValue: 1Gi}}}]}`,
	},
	"Box": {
		`spec: {open: false, tags: [a, b], zones: [a], steps: [a], notes: {a: b}, lid: {size: 1}, latch: {size: 1}, slots: [{name: a, size: 1}]}`,
		`spec: {tags: [], zones: [], steps: [], notes: {}, lid: {}, latch: {}, slots: []}`,
		`spec: {tags: [b], zones: [d, a], notes: {a: ""}, lid: {size: 0}, latch: {hinge: a}, slots: [{name: b}, {name: a, tags: [a]}]}`,
		`spec: {slots: [{name: a, tags: []}]}`, `spec: {tags: []}`, `spec: {}`, ``,
	},
}

// alone returns the content of a child that was only ever declared so.
func alone(f *family, known map[string]map[string]any, declared string) map[string]any {
	if known[declared] == nil {
		fresh := f.another()
		fresh.sync(declared)
		known[declared] = fresh.content(declared)
	}
	return known[declared]
}

// sameChild leaves out what the server derives from a Job's UID.
var sameChild = cmp.FilterPath(func(p cmp.Path) bool {
	return strings.Contains(p.Last().String(), "controller-uid")
}, cmp.Ignore())

func childKinds() (kinds []string) {
	for kind := range declarations {
		kinds = append(kinds, kind)
	}
	slices.Sort(kinds)
	return kinds
}

func TestEveryDeclarationAfterEveryOther(t *testing.T) {
	server.RequireReal(t)
	server.InstallCRDs(t, []byte(boxCRD))
	for _, kind := range childKinds() {
		t.Run(kind, func(t *testing.T) {
			f, known := newFamily(t, "uncached", kind), map[string]map[string]any{}
			for _, from := range declarations[kind] {
				for _, to := range declarations[kind] {
					from, to := kind+" a: "+from, kind+" a: "+to
					f.want("Created "+kind+" a", from)
					if _, err := f.try(to); err != nil {
						t.Errorf("%s\nthen %s\n%v", from, to, err)
					} else if diff := cmp.Diff(alone(f, known, to), f.content(to), sameChild); diff != "" {
						t.Errorf("%s\nthen %s\n(-alone +got):\n%s", from, to, diff)
					} else {
						writes := f.writes()
						f.want("Unchanged "+kind+" a", to)
						f.restart(kind)
						if f.want("Unchanged "+kind+" a", to); f.writes() != writes+1 {
							t.Errorf("%s\nthen %s\n%d writes when idle and after a restart", from, to, f.writes()-writes)
						}
					}
					f.want("Deleted " + kind + " a")
				}
			}
		})
	}
}

func TestRandomDeclarationsEndAsTheLastAlone(t *testing.T) {
	server.RequireReal(t)
	server.InstallCRDs(t, []byte(boxCRD))
	known := map[string]map[string]any{}
	for seed, reader := range []string{"uncached", "cached", "stripped"} {
		t.Run(reader, func(t *testing.T) {
			f, r := newFamily(t, reader, childKinds()...), rand.New(rand.NewPCG(uint64(seed), 0))
			for step := range 25 {
				want := map[string]string{}
				var declared []string
				for _, kind := range childKinds() {
					if forms := declarations[kind]; r.IntN(5) > 0 {
						want[kind] = kind + " a: " + forms[r.IntN(len(forms))]
						declared = append(declared, want[kind])
					}
				}
				f.sync(declared...)
				for _, kind := range childKinds() {
					var expected map[string]any
					if want[kind] != "" {
						expected = alone(f, known, want[kind])
					}
					if diff := cmp.Diff(expected, f.content(kind+" a"), sameChild); diff != "" {
						t.Fatalf("step %d, %s (-alone +got):\n%s", step, want[kind], diff)
					}
				}
			}
		})
	}
}

func TestAnIdleSyncSendsNoRequest(t *testing.T) {
	server.RequireReal(t)
	server.InstallCRDs(t, []byte(boxCRD))
	for _, reader := range []string{"cached", "stripped"} {
		f := newFamily(t, reader, childKinds()...)
		var declared []string
		for _, kind := range childKinds() {
			declared = append(declared, kind+" a: "+declarations[kind][0])
		}
		f.another().sync()
		f.sync(declared...)
		testserver.Eventually(t, func() error { // until the cache has them all
			before := f.count("")
			for range 40 {
				f.sync(declared...)
			}
			if n := f.count("") - before; n > 0 {
				return fmt.Errorf("%s: %d requests", reader, n)
			}
			return nil
		})
	}
}

// These are the faults of a plain apply that package children works round.
func TestPlainApplyLosesEmptyValues(t *testing.T) {
	server.RequireReal(t)
	server.InstallCRDs(t, []byte(boxCRD))
	f := newFamily(t, "uncached")
	plain := func(spec string) error {
		obj := kid(t, "Box a: spec: "+spec).(*unstructured.Unstructured)
		obj.SetNamespace(f.owner.Namespace)
		return server.Client.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(obj), client.FieldOwner("a"))
	}
	must(t, plain(`{open: true, tags: [a], zones: [a], slots: [{name: a}]}`))
	must(t, plain(`{open: true, tags: [], zones: [], slots: []}`))
	f.has("Box a", "spec", `{open: true, zones: [d], steps: [d]}`)
	must(t, plain(`{open: true, notes: {a: b}, lid: {size: 1}}`))
	if err := plain(`{open: true, notes: {}, lid: {}}`); err == nil || !strings.Contains(err.Error(), "must be of type object") {
		t.Errorf("got %v", err)
	}
}
