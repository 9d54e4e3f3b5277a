package lab

import (
	"context"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/nilsafe/nilsafe/codegen/internal/schema/server"
)

// readyStatus has the status that a cluster with nodes would soon give each kind.
var readyStatus = map[string]string{
	"Deployment.apps": `{"observedGeneration": GENERATION, "replicas": REPLICAS, "readyReplicas": REPLICAS,
		"availableReplicas": REPLICAS, "updatedReplicas": REPLICAS, "conditions": [{"type": "Available", "status": "True"},
		{"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable", "lastUpdateTime": TIME}]}`,
	"StatefulSet.apps": `{"observedGeneration": GENERATION, "replicas": REPLICAS, "readyReplicas": REPLICAS,
		"availableReplicas": REPLICAS, "updatedReplicas": REPLICAS, "currentReplicas": REPLICAS,
		"currentRevision": "ready", "updateRevision": "ready"}`,
	"ReplicaSet.apps": `{"observedGeneration": GENERATION, "replicas": REPLICAS, "readyReplicas": REPLICAS,
		"availableReplicas": REPLICAS}`,
	"DaemonSet.apps": `{"observedGeneration": GENERATION, "desiredNumberScheduled": 1, "currentNumberScheduled": 1,
		"numberReady": 1, "numberAvailable": 1, "updatedNumberScheduled": 1}`,
	"Job.batch": `{"succeeded": REPLICAS, "startTime": TIME, "completionTime": TIME, "conditions": [
		{"type": "SuccessCriteriaMet", "status": "True"}, {"type": "Complete", "status": "True"}]}`,
	"Pod": `{"phase": "Running", "startTime": TIME, "conditions": [{"type": "Ready", "status": "True"},
		{"type": "ContainersReady", "status": "True"}]}`,
	"PersistentVolumeClaim": `{"phase": "Bound"}`,
}

func isWorkload(obj *unstructured.Unstructured) bool {
	return readyStatus[obj.GroupVersionKind().GroupKind().String()] != ""
}

// playNodes marks each workload as ready once the operator has written it.
func (l *Lab) playNodes(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case r := <-l.journal.workloads:
			// It fails for a workload that is gone or finished, which is as good.
			if obj := r.empty(); l.client.Get(ctx, client.ObjectKeyFromObject(obj), obj) == nil {
				_ = l.client.Status().Patch(ctx, obj, client.RawPatch(types.MergePatchType, readyPatch(obj)))
			}
			l.journal.done()
		}
	}
}

func readyPatch(obj *unstructured.Unstructured) []byte {
	replicas, found, _ := unstructured.NestedInt64(obj.Object, "spec", "replicas")
	if !found {
		replicas = 1
	}
	status := strings.NewReplacer(
		"GENERATION", server.JSON(obj.GetGeneration()), "REPLICAS", server.JSON(replicas),
		"TIME", server.JSON(obj.GetCreationTimestamp().UTC().Format(time.RFC3339)),
	).Replace(readyStatus[obj.GroupVersionKind().GroupKind().String()])
	return []byte(`{"status":` + status + `}`)
}
