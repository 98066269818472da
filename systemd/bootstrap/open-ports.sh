#!/bin/sh
# Accepts, ahead of any other rule, the ports that serve's variables imply.
set -eu

tcp="${METALSTRAP_MEDIA_PORT:-6180} ${METALSTRAP_IRONIC_PORT:-6385} ${METALSTRAP_REMOTE_STATUS_LISTEN##*:}"
if [ "${METALSTRAP_VIRTUAL_MEDIA_HTTPS:-}" = true ]; then
	tcp="$tcp ${METALSTRAP_MEDIA_TLS_PORT:-6183}"
fi
udp=${METALSTRAP_PROVISIONING_MAC:+67 69 547}

accept() {
	for program in iptables ip6tables; do
		command -v "$program" >/dev/null || continue
		"$program" --wait --check INPUT --protocol "$1" --dport "$2" --jump ACCEPT 2>/dev/null ||
			"$program" --wait --insert INPUT --protocol "$1" --dport "$2" --jump ACCEPT
	done
}

for port in $tcp; do accept tcp "$port"; done
for port in $udp; do accept udp "$port"; done
