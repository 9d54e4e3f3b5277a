apiVersion: odd.example.com/v1
kind: Name
metadata: {name: a}
name: ""
Kind: b
status: {}
spec:
  untagged: {"": "", "-": false, "a,b": 0, "a,omitempty": null, 'q"uote': [], "two\nlines": {"🙂": ""}}
