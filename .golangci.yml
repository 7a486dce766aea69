version: "2"
linters:
  default: standard
  enable:
    - copyloopvar
    - errorlint
    - ginkgolinter
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: error-return
        - name: error-strings
        - name: receiver-naming
        - name: var-naming
  exclusions:
    presets:
      - std-error-handling
    rules:
      # Package opaque reaches these fields by converting a pointer.
      - linters: [unused]
        text: '(field|type) \w+Box is unused'
      # An example's function has the signature that the call under discussion takes.
      - linters: [unparam]
        path: example_test\.go
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
