version: "2"

run:
  allow-serial-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocritic
    - intrange
    - nilerr
    - nolintlint
    - predeclared
    - revive
    - testifylint
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign

  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    testifylint:
      # Several assertions on one error read better when all of them run.
      disable: [require-error, float-compare]

    # Imports point one way: cmd -> provider -> internal/{ebs,eni,cloudmap} -> the rest of internal.
    depguard:
      rules:
        plugin-main:
          files: ["${base-path}/cmd/pulumi-resource-awsattach/*.go", "!$test"]
          deny:
            - pkg: github.com/awsattach/pulumi-awsattach/internal
              desc: the plugin's main knows only the provider package
        product:
          files: ["${base-path}/cmd/**", "${base-path}/provider/**", "${base-path}/internal/**", "!$test"]
          deny:
            - pkg: github.com/awsattach/pulumi-awsattach/tests
              desc: the product does not depend on its tests
        plugin:
          files: ["${base-path}/provider/**", "${base-path}/internal/**", "!${base-path}/internal/awssim/**", "!${base-path}/internal/simguest/**", "!$test"]
          deny:
            - pkg: github.com/awsattach/pulumi-awsattach/internal/awssim
              desc: the simulator stays out of the plugin
            - pkg: github.com/awsattach/pulumi-awsattach/internal/simguest
              desc: the simulator stays out of the plugin
        internal:
          files: ["${base-path}/internal/**"]
          deny:
            - pkg: github.com/pulumi
              desc: everything Pulumi belongs in the provider package
            - pkg: github.com/awsattach/pulumi-awsattach/provider
              desc: provider imports internal, never the reverse
        joins:
          files: ["${base-path}/internal/**", "!$test"]
          deny:
            - pkg: github.com/awsattach/pulumi-awsattach/internal/ebs
              desc: only provider imports a join's package
            - pkg: github.com/awsattach/pulumi-awsattach/internal/eni
              desc: only provider imports a join's package
            - pkg: github.com/awsattach/pulumi-awsattach/internal/cloudmap
              desc: only provider imports a join's package
        middleware:
          files: ["${base-path}/provider/internal/join/**", "${base-path}/provider/internal/spec/**"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/pulumi/
            - github.com/stretchr/testify
            - github.com/awsattach/pulumi-awsattach/provider/internal/input
            - github.com/awsattach/pulumi-awsattach/provider/internal/join/order
            - github.com/awsattach/pulumi-awsattach/provider/internal/spec
            - github.com/awsattach/pulumi-awsattach/internal/group
            - github.com/awsattach/pulumi-awsattach/internal/ledger
            - github.com/awsattach/pulumi-awsattach/internal/report
            - github.com/awsattach/pulumi-awsattach/internal/watch
        order:
          files: ["${base-path}/provider/internal/join/order/**", "!$test"]
          list-mode: strict
          allow: [cmp, slices, time]
        plan:
          files: ["${base-path}/internal/guest/plan/**", "!$test"]
          list-mode: strict
          allow: [cmp, errors, fmt, maps, math, path$, regexp, slices, strconv, strings, unicode]
        command:
          files: ["${base-path}/internal/command/**"]
          deny:
            - pkg: github.com/awsattach/pulumi-awsattach/internal/guest
              desc: the delivery of scripts knows nothing of disks
        simulator:
          files: ["${base-path}/internal/awssim/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/awsattach/pulumi-awsattach/internal/awssim
          deny:
            - pkg: github.com/aws/
              desc: the simulator speaks the wire protocols itself, so that it checks the SDK's side
            - pkg: github.com/awsattach/pulumi-awsattach
              desc: the simulator shares no code with what it tests

  exclusions:
    presets: [std-error-handling]
    rules:
      # A test's fixture may take a parameter that today's callers agree on.
      - path: _test\.go
        linters: [unparam]
      # A type's Go name there is also its name in the schema and in every SDK.
      - path: ^provider/
        text: stutters

formatters:
  enable: [gofmt, goimports]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
