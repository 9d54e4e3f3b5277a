resources: [bases/apps.example.com_pools.yaml]
configurations: [references.yaml]
