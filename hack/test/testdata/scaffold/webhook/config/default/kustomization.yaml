namespace: pools-system
namePrefix: pools-
resources: [../crd, ../rbac, ../webhook, rest.yaml]
replacements:
# - source: {kind: Certificate, fieldPath: metadata.namespace} # for those who have a DefaultingWebhook
#   targets:
#   - select: {kind: MutatingWebhookConfiguration}
#     fieldPaths: ["metadata.annotations.[cert-manager.io/inject-ca-from]"]
#     options: {create: true, delimiter: /, index: 0}
# - source: {kind: Certificate, fieldPath: metadata.name}
#   targets:
#   - select: {kind: MutatingWebhookConfiguration}
#     fieldPaths: ["metadata.annotations.[cert-manager.io/inject-ca-from]"]
#     options: {create: true, delimiter: /, index: 1}

 - source: {kind: Certificate, fieldPath: metadata.namespace}
   targets:
   - select: {kind: CustomResourceDefinition}
     fieldPaths: ["metadata.annotations.[cert-manager.io/inject-ca-from]"]
     options: {create: true, delimiter: /, index: 0}
 - source: {kind: Certificate, fieldPath: metadata.name}
   targets:
   - select: {kind: CustomResourceDefinition}
     fieldPaths: ["metadata.annotations.[cert-manager.io/inject-ca-from]"]
     options: {create: true, delimiter: /, index: 1}
