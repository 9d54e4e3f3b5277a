resources: [role.yaml]
