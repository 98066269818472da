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
    - misspell
    - nolintlint
    - unconvert
  exclusions:
    presets: [std-error-handling]
  settings:
    staticcheck:
      # Messages for users are whole sentences.
      checks: [all, -ST1005]
    depguard:
      rules:
        layer-0:
          files:
            - "**/internal/host/**"
            - "**/internal/bmc/**"
            - "**/internal/secret/**"
            - "**/internal/certs/**"
            - "**/internal/clock/**"
            - "**/internal/process/**"
            - "**/internal/logfile/**"
            - "**/internal/lockfile/**"
          deny:
            - {pkg: github.com/metalstrap/metalstrap/internal/installconfig, desc: imports never point up}
            - {pkg: github.com/metalstrap/metalstrap/internal/bootstrapign, desc: imports never point up}
            - {pkg: github.com/metalstrap/metalstrap/internal/release, desc: imports never point up}
            - {pkg: github.com/metalstrap/metalstrap/internal/imagecache, desc: imports never point up}
            - {pkg: github.com/metalstrap/metalstrap/internal/liveiso, desc: imports never point up}
            - {pkg: github.com/metalstrap/metalstrap/internal/netconfig, desc: imports never point up}
            - {pkg: github.com/metalstrap/metalstrap/internal/reach, desc: imports never point up}
            - {pkg: github.com/metalstrap/metalstrap/internal/ironic, desc: imports never point up}
            - {pkg: github.com/metalstrap/metalstrap/internal/dhcp, desc: imports never point up}
            - {pkg: github.com/metalstrap/metalstrap/internal/handoff, desc: imports never point up}
            - {pkg: github.com/metalstrap/metalstrap/internal/journal, desc: imports never point up}
            - {pkg: github.com/metalstrap/metalstrap/internal/provision, desc: imports never point up}
            - {pkg: github.com/metalstrap/metalstrap/internal/preflight, desc: imports never point up}
            - {pkg: github.com/metalstrap/metalstrap/internal/status, desc: imports never point up}
            - {pkg: github.com/metalstrap/metalstrap/internal/bundle, desc: imports never point up}
            - {pkg: github.com/metalstrap/metalstrap/internal/bootmedia, desc: imports never point up}
            - {pkg: github.com/metalstrap/metalstrap/internal/bootstrapvm, desc: imports never point up}
            - {pkg: github.com/metalstrap/metalstrap/internal/daemon, desc: imports never point up}
            - {pkg: github.com/metalstrap/metalstrap/internal/cli, desc: imports never point up}
        layer-1:
          files:
            - "**/internal/installconfig/**"
            - "**/internal/bootstrapign/**"
            - "**/internal/release/**"
            - "**/internal/imagecache/**"
            - "**/internal/liveiso/**"
            - "**/internal/netconfig/**"
            - "**/internal/reach/**"
            - "**/internal/ironic/**"
            - "**/internal/dhcp/**"
            - "**/internal/handoff/**"
            - "**/internal/journal/**"
          deny:
            - {pkg: github.com/metalstrap/metalstrap/internal/provision, desc: imports never point up}
            - {pkg: github.com/metalstrap/metalstrap/internal/preflight, desc: imports never point up}
            - {pkg: github.com/metalstrap/metalstrap/internal/status, desc: imports never point up}
            - {pkg: github.com/metalstrap/metalstrap/internal/bundle, desc: imports never point up}
            - {pkg: github.com/metalstrap/metalstrap/internal/bootmedia, desc: imports never point up}
            - {pkg: github.com/metalstrap/metalstrap/internal/bootstrapvm, desc: imports never point up}
            - {pkg: github.com/metalstrap/metalstrap/internal/daemon, desc: imports never point up}
            - {pkg: github.com/metalstrap/metalstrap/internal/cli, desc: imports never point up}
        layer-2:
          files:
            - "**/internal/provision/**"
            - "**/internal/preflight/**"
            - "**/internal/status/**"
            - "**/internal/bundle/**"
            - "**/internal/bootmedia/**"
            - "**/internal/bootstrapvm/**"
          deny:
            - {pkg: github.com/metalstrap/metalstrap/internal/daemon, desc: imports never point up}
            - {pkg: github.com/metalstrap/metalstrap/internal/cli, desc: imports never point up}
        layer-3:
          files:
            - "**/internal/daemon/**"
          deny:
            - {pkg: github.com/metalstrap/metalstrap/internal/cli, desc: imports never point up}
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
