# dist.sh sets the variables, and fills dist/parts.
name: metalstrap
arch: ${ARCH}
version: ${VERSION}
section: admin
maintainer: The metalstrap project
license: Apache-2.0
description: |-
  Install an OpenShift or OKD cluster on bare metal
  metalstrap takes a rack of servers to an installed OpenShift or OKD
  cluster, through Ironic, and then hands them to that cluster.
# Not needed where it only creates the bootstrap VM.
suggests: [podman, ipmitool]
rpm:
  buildhost: localhost

contents:
  - {src: dist/parts/metalstrap, dst: /usr/bin/metalstrap, file_info: {mode: 0755}}
  - {src: systemd/metalstrap.service, dst: /usr/lib/systemd/system/metalstrap.service, file_info: &text {mode: 0644}}
  - {dst: /etc/metalstrap, type: dir, file_info: {mode: 0700}}
  - {src: dist/parts/metalstrap.1.gz, dst: /usr/share/man/man1/metalstrap.1.gz, file_info: *text}
  - {src: dist/parts/completion.bash, dst: /usr/share/bash-completion/completions/metalstrap, file_info: *text}
  - {src: dist/parts/completion.fish, dst: /usr/share/fish/vendor_completions.d/metalstrap.fish, file_info: *text}
  - {src: dist/parts/completion.zsh, dst: /usr/share/zsh/vendor-completions/_metalstrap, file_info: *text, packager: deb}
  - {src: dist/parts/completion.zsh, dst: /usr/share/zsh/site-functions/_metalstrap, file_info: *text, packager: rpm}
  # The links in the README and the manual work here as they do in the source.
  - {src: README.md, dst: /usr/share/doc/metalstrap/README.md, file_info: *text}
  - {src: CHANGELOG.md, dst: /usr/share/doc/metalstrap/CHANGELOG.md, file_info: *text}
  # nfpm flattens a folder that it copies, so each has a line.
  - {src: docs/*.*, dst: /usr/share/doc/metalstrap/docs/, file_info: *text}
  - {src: docs/reference/, dst: /usr/share/doc/metalstrap/docs/reference/, file_info: *text}
  - {src: docs/contributing/, dst: /usr/share/doc/metalstrap/docs/contributing/, file_info: *text}
  - {src: config/, dst: /usr/share/doc/metalstrap/examples/, file_info: *text}
  - {src: examples, dst: /usr/share/doc/metalstrap/config, type: symlink}
  - {src: LICENSE, dst: /usr/share/doc/metalstrap/copyright, file_info: *text, packager: deb}
  - {src: LICENSE, dst: /usr/share/licenses/metalstrap/LICENSE, file_info: *text, packager: rpm}

scripts:
  postinstall: packaging/reload.sh
  preremove: packaging/preremove.sh
  postremove: packaging/reload.sh
