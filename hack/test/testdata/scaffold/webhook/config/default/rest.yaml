{apiVersion: v1, kind: Namespace, metadata: {name: system}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: manager, namespace: system}}
---
apiVersion: v1
kind: Service
metadata: {name: webhook-service, namespace: system}
spec: {ports: [{port: 443}]}
---
{apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {name: webhook, namespace: system}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: manager}
roleRef: {kind: ClusterRole, name: manager-role, apiGroup: rbac.authorization.k8s.io}
subjects: [{kind: ServiceAccount, name: manager, namespace: system}]
