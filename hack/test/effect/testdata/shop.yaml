apiVersion: v1
kind: Secret
metadata: {name: licence}
stringData: {key: open-sesame}
---
apiVersion: example.com/v1
kind: Shop
metadata: {name: shop}
spec:
  image: shop:1
  env: {A: a, B: b, C: c, D: d}
