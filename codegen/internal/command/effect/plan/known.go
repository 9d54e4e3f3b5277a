package plan

import (
	"slices"
	"strings"

	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
)

// A kubernetesType is one that CRDs embed. Its schema says little of what the
// server demands in a pod, and it has too many fields to try them all.
type kubernetesType struct {
	has   string // members by which it is known
	value string // JSON that is legal in a child
	picks string // the members to try
}

const (
	selector = `{"matchLabels": {"effect": "effect"}}`
	nodeTerm = `{"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 7, "preference":
		{"matchExpressions": [{"key": "effect", "operator": "Exists"}]}}]}`
	container = `{"name": "effect", "image": "effect.invalid/effect:1"}`
	terms     = "preferredDuringSchedulingIgnoredDuringExecution requiredDuringSchedulingIgnoredDuringExecution"
)

var kubernetesTypes = []kubernetesType{
	{"containers restartPolicy dnsPolicy volumes", `{"containers": [` + container + `]}`,
		"containers nodeSelector tolerations terminationGracePeriodSeconds"},
	{"image command args env volumeMounts terminationMessagePath", container, "image env resources"},
	{"nodeAffinity podAffinity podAntiAffinity", `{"nodeAffinity": ` + nodeTerm + `}`, ""},
	{terms, nodeTerm, ""},
	{terms, `{"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "effect", "labelSelector": ` +
		selector + `}]}`, ""},
	{"effect key operator tolerationSeconds", `{"key": "effect", "operator": "Exists"}`, ""},
	{"maxSkew topologyKey whenUnsatisfiable", `{"maxSkew": 1, "topologyKey": "effect",
		"whenUnsatisfiable": "ScheduleAnyway", "labelSelector": ` + selector + `}`, ""},
	{"limits requests", `{}`, "limits requests"},
	{"fsGroup runAsUser supplementalGroups", `{"fsGroup": 1007}`, "runAsNonRoot"},
	{"capabilities runAsUser privileged", `{"runAsUser": 1007}`, "readOnlyRootFilesystem"},
	{"exec httpGet initialDelaySeconds", `{"exec": {"command": ["effect"]}}`, "initialDelaySeconds"},
	{"postStart preStop", `{"preStop": {"exec": {"command": ["effect"]}}}`, ""},
	{"name value valueFrom", `{"name": "EFFECT", "value": "effect"}`, "value"},
	{"configMapRef secretRef prefix", `{"configMapRef": {"name": "effect", "optional": true}}`, ""},
	{"configMapKeyRef fieldRef secretKeyRef", `{"fieldRef": {"fieldPath": "metadata.name"}}`, ""},
	{"name emptyDir hostPath configMap", `{"name": "effect", "emptyDir": {}}`, ""},
	{"emptyDir hostPath configMap nfs", `{"emptyDir": {}}`, ""},
	{"medium sizeLimit", `{"sizeLimit": "1Gi"}`, ""},
	{"mountPath name subPath", `{"name": "effect", "mountPath": "/effect"}`, ""},
	{"accessModes resources storageClassName volumeName",
		`{"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "3Gi"}}}`, "storageClassName"},
	{"matchExpressions matchLabels", selector, ""},
	{"rollingUpdate type", `{"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": 2}}`, ""},
	{"key name optional", `{"name": "effect", "key": "effect"}`, ""},
	{"containerPort hostPort protocol", `{"name": "effect", "containerPort": 8107}`, ""},
	{"port targetPort nodePort", `{"name": "effect", "port": 8107}`, ""},
	{"hostnames ip", `{"ip": "192.0.2.7", "hostnames": ["effect.invalid"]}`, ""},
	{"nameservers options searches", `{"searches": ["effect.invalid"]}`, ""},
	{"localhostProfile type", `{"type": "RuntimeDefault"}`, ""},
	{"clusterIP externalTrafficPolicy sessionAffinity ports", `{}`, "type ports"},
	{"hosts secretName", `{"hosts": ["effect.invalid"], "secretName": "effect"}`, ""},
}

// knownType returns the Kubernetes type that has the schema's members, and whose value fits it.
func knownType(s *server.Schema) *kubernetesType {
	names := s.Names()
	if len(names) == 0 {
		return nil
	}
	for i, t := range kubernetesTypes {
		lacks := func(name string) bool { _, found := slices.BinarySearch(names, name); return !found }
		if !slices.ContainsFunc(strings.Fields(t.has), lacks) && !s.Read(server.Decode([]byte(t.value))).Pruned {
			return &kubernetesTypes[i]
		}
	}
	return nil
}

// resourceEntry returns what to put into limits or requests, so that no request passes its limit.
func resourceEntry(path server.Path, present map[string]any) (name, quantity string) {
	if present["storage"] != nil {
		return "storage", "997Gi"
	}
	if path[len(path)-1].Name == "limits" {
		return "cpu", "97"
	}
	return "cpu", "7m"
}
