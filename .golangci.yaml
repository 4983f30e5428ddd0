version: "2"

linters:
  enable: [bodyclose, copyloopvar, errorlint, misspell, nilerr, unconvert, unparam, usestdlibvars, wastedassign]

formatters:
  enable: [gofmt]
