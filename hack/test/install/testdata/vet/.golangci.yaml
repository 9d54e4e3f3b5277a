version: "2"
linters:
  enable:
    - nilsafe
  settings:
    custom:
      nilsafe:
        type: module
