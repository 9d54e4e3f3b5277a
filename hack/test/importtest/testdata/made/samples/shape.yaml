apiVersion: example.com/v1
kind: Shape
metadata: {name: a}
stranger: {a: null}
status: null
spec:
  small: 2147483648
  weight: 9007199254740993
  port: 5368709120
  memory: 1000m
  since: "2024-01-01T02:00:00.500+02:00"
  closed: {}
  free: {plugins: {a: null}, big: 9007199254740993}
  untyped: 1
  plugins: {a: null, b: []}
  open: {known: false, Known: 1, other: null}
  openList: [{a: "", b: 0}]
  raw: {apiVersion: v1, kind: Pod, metadata: {labels: {}}}
  nulls: {needed: null, tries: null, free: null, tags: [null, ""], byName: {a: null}, rows: [null, []], limits: null, rules: [null, {}]}
