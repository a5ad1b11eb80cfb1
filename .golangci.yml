version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - nolintlint
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        ingest:
          files: ["**/services/ingest/**"]
          list-mode: lax
          allow: [github.com/truefill/truefill/services/ingest]
          deny: &other-services
            - pkg: github.com/truefill/truefill/services
              desc: services meet only on JetStream
        fsm:
          files: ["**/services/fsm/**"]
          list-mode: lax
          allow: [github.com/truefill/truefill/services/fsm]
          deny: *other-services
        reconciler:
          files: ["**/services/reconciler/**"]
          list-mode: lax
          allow: [github.com/truefill/truefill/services/reconciler]
          deny: *other-services
        projector:
          files: ["**/services/projector/**"]
          list-mode: lax
          allow: [github.com/truefill/truefill/services/projector]
          deny: *other-services
        order:
          files: ["**/pkg/order/**", "!$test"]
          deny:
            - { pkg: github.com/nats-io, desc: &no-io "the rules of an order know no bus, database or network" }
            - { pkg: github.com/ClickHouse, desc: *no-io }
            - { pkg: github.com/cockroachdb/pebble, desc: *no-io }
            - { pkg: github.com/gorilla, desc: *no-io }
            - { pkg: github.com/truefill/truefill/pkg/bus, desc: *no-io }
            - { pkg: github.com/truefill/truefill/pkg/ledger, desc: *no-io }
            - { pkg: github.com/truefill/truefill/pkg/warehouse, desc: *no-io }
            - { pkg: github.com/truefill/truefill/services, desc: *no-io }
            - { pkg: database, desc: *no-io }
            - { pkg: net, desc: *no-io }
            - { pkg: os, desc: *no-io }
  exclusions:
    paths:
      - node_modules

formatters:
  enable:
    - gofmt
  exclusions:
    paths:
      - node_modules

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
