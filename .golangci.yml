version: "2"

run:
  build-tags: [system, vm, crash, bench]

linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
    - errorlint
    - gochecknoinits
    - lll
    - misspell
    - nolintlint
    - unconvert
  exclusions:
    presets: [std-error-handling]
  settings:
    lll:
      line-length: 120
    staticcheck:
      # Messages for users are whole sentences.
      checks: [all, -ST1005]
    depguard:
      rules:
        layer-0:
          files:
            - "**/internal/finding/**"
            - "**/internal/secret/**"
            - "**/internal/textfile/**"
            - "**/internal/yamldoc/**"
            - "**/internal/probe/**"
            - "**/internal/certs/**"
            - "**/internal/process/**"
            - "**/internal/logfile/**"
            - "**/internal/bmc/**"
            - "**/internal/host/**"
          list-mode: lax
          allow:
            - github.com/metalstrap/metalstrap/internal/finding
            - github.com/metalstrap/metalstrap/internal/secret
            - github.com/metalstrap/metalstrap/internal/textfile
            - github.com/metalstrap/metalstrap/internal/yamldoc
            - github.com/metalstrap/metalstrap/internal/probe
            - github.com/metalstrap/metalstrap/internal/certs
            - github.com/metalstrap/metalstrap/internal/process
            - github.com/metalstrap/metalstrap/internal/logfile
            - github.com/metalstrap/metalstrap/internal/bmc
            - github.com/metalstrap/metalstrap/internal/host
          deny:
            - {pkg: github.com/metalstrap/metalstrap/internal, desc: imports never point up}
        layer-1:
          files:
            - "**/internal/installconfig/**"
            - "**/internal/netconfig/**"
            - "**/internal/bootstrapign/**"
            - "**/internal/configedit/**"
            - "**/internal/serverlist/**"
            - "**/internal/release/**"
            - "**/internal/imagecache/**"
            - "**/internal/liveiso/**"
            - "**/internal/ironic/**"
            - "**/internal/dhcp/**"
            - "**/internal/handoff/**"
            - "**/internal/journal/**"
            - "**/internal/installer/**"
          deny:
            - {pkg: github.com/metalstrap/metalstrap/internal/readiness, desc: imports never point up}
            - {pkg: github.com/metalstrap/metalstrap/internal/bootmedia, desc: imports never point up}
            - {pkg: github.com/metalstrap/metalstrap/internal/site, desc: imports never point up}
            - {pkg: github.com/metalstrap/metalstrap/internal/preflight, desc: imports never point up}
            - {pkg: github.com/metalstrap/metalstrap/internal/status, desc: imports never point up}
            - {pkg: github.com/metalstrap/metalstrap/internal/bundle, desc: imports never point up}
            - {pkg: github.com/metalstrap/metalstrap/internal/support, desc: imports never point up}
            - {pkg: github.com/metalstrap/metalstrap/internal/bootstrapvm, desc: imports never point up}
            - {pkg: github.com/metalstrap/metalstrap/internal/discover, desc: imports never point up}
            - {pkg: github.com/metalstrap/metalstrap/internal/provision, desc: imports never point up}
            - {pkg: github.com/metalstrap/metalstrap/internal/daemon, desc: imports never point up}
            - {pkg: github.com/metalstrap/metalstrap/internal/usecase, desc: imports never point up}
            - {pkg: github.com/metalstrap/metalstrap/internal/cli, desc: imports never point up}
        layer-2:
          files:
            - "**/internal/readiness/**"
            - "**/internal/bootmedia/**"
            - "**/internal/site/**"
            - "**/internal/preflight/**"
            - "**/internal/status/**"
            - "**/internal/bundle/**"
            - "**/internal/support/**"
            - "**/internal/bootstrapvm/**"
            - "**/internal/discover/**"
          deny:
            - {pkg: github.com/metalstrap/metalstrap/internal/provision, desc: imports never point up}
            - {pkg: github.com/metalstrap/metalstrap/internal/daemon, desc: imports never point up}
            - {pkg: github.com/metalstrap/metalstrap/internal/usecase, desc: imports never point up}
            - {pkg: github.com/metalstrap/metalstrap/internal/cli, desc: imports never point up}
        layer-3:
          files:
            - "**/internal/provision/**"
          deny:
            - {pkg: github.com/metalstrap/metalstrap/internal/daemon, desc: imports never point up}
            - {pkg: github.com/metalstrap/metalstrap/internal/usecase, desc: imports never point up}
            - {pkg: github.com/metalstrap/metalstrap/internal/cli, desc: imports never point up}
        layer-4:
          files:
            - "**/internal/daemon/**"
          deny:
            - {pkg: github.com/metalstrap/metalstrap/internal/usecase, desc: imports never point up}
            - {pkg: github.com/metalstrap/metalstrap/internal/cli, desc: imports never point up}
        layer-5:
          files:
            - "**/internal/usecase/**"
          deny:
            - {pkg: github.com/metalstrap/metalstrap/internal/cli, desc: imports never point up}
        command-line:
          files: ["**/internal/**", "!**/internal/cli/**"]
          deny:
            - {pkg: github.com/spf13, desc: only package cli knows of flags and commands}
        lab:
          files: ["**/test/lab/**", "**/test/e2e/**"]
          deny:
            - {pkg: github.com/metalstrap/metalstrap/internal, desc: the lab learns only from what the product serves}
        product:
          files: ["**/internal/**", "**/cmd/metalstrap/**", "!$test"]
          deny:
            - {pkg: github.com/metalstrap/metalstrap/test, desc: the product holds no simulation}
        ironic-types:
          files: ["**/internal/**", "!**/internal/ironic/**"]
          deny:
            - {pkg: github.com/gophercloud, desc: Ironic's types stay in package ironic}
        libvirt-types:
          files: ["**/internal/**", "!**/internal/bootstrapvm/**"]
          deny:
            - {pkg: github.com/digitalocean/go-libvirt, desc: libvirt's types stay in package bootstrapvm}
            - {pkg: libvirt.org, desc: libvirt's types stay in package bootstrapvm}
        kubernetes-types:
          files: ["**/internal/**", "!**/internal/handoff/**"]
          deny:
            - {pkg: k8s.io, desc: Kubernetes' types stay in package handoff}
            - {pkg: github.com/openshift/api, desc: Kubernetes' types stay in package handoff}

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
