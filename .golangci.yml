version: "2"

run:
  build-tags: [browser, e2e, long]
  timeout: 15m

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - misspell
    - nolintlint
    - unconvert
  exclusions:
    presets: [std-error-handling]
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      # Imports point one way: events <- state <- decide and actuate, and
      # events <- ingest. Only cmd and tests join the roles. In lax mode the
      # longest matching prefix wins, and other modules are allowed.
      rules:
        events:
          list-mode: lax
          files: ["${base-path}/events/**", "!$test"]
          allow:
            - github.com/replank/replank/events
          deny:
            - pkg: github.com/replank/replank/
              desc: events may import nothing else of ours
        ingest:
          list-mode: lax
          files: ["${base-path}/ingest/**", "!$test"]
          allow:
            - github.com/replank/replank/ingest
            - github.com/replank/replank/events
          deny:
            - pkg: github.com/replank/replank/
              desc: ingest may import only events
        state:
          list-mode: lax
          files: ["${base-path}/state/**", "!$test"]
          allow:
            - github.com/replank/replank/state
            - github.com/replank/replank/events
          deny:
            - pkg: github.com/replank/replank/
              desc: state may import only events
        decide:
          list-mode: lax
          files: ["${base-path}/decide/**", "!$test"]
          allow:
            - github.com/replank/replank/decide
            - github.com/replank/replank/events
            - github.com/replank/replank/state
          deny:
            - pkg: github.com/replank/replank/
              desc: decide may import only events and state
        actuate:
          list-mode: lax
          files: ["${base-path}/actuate/**", "!$test"]
          allow:
            - github.com/replank/replank/actuate
            - github.com/replank/replank/events
            - github.com/replank/replank/state
          deny:
            - pkg: github.com/replank/replank/
              desc: actuate may import only events and state
        watch:
          list-mode: lax
          files: ["${base-path}/test/watch/**"]
          allow:
            - github.com/replank/replank/test/watch
          deny:
            - pkg: github.com/replank/replank/
              desc: the watcher shares no code with what it checks

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
