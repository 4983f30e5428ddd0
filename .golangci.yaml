version: "2"

linters:
  enable: [copyloopvar, errorlint, misspell, nilerr, unconvert, unparam, usestdlibvars, wastedassign]

formatters:
  enable: [gofmt]
