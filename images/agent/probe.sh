#!/bin/bash
# Tells metalstrap what is on this host's disks, and what works from its network. It writes to no disk.
#
#   probe.sh report   looks, and posts a report
#   probe.sh follow   asks metalstrap for more work, for as long as the live system runs
#
# All that comes from the user is in probe.json, and is only ever passed as an argument.
# There is no `set -e`: a fact that can't be had is left out, and the others are still sent.
set -uo pipefail
export LC_ALL=C

here=${0%/*}
settings=$here/probe.json
work=$RUNTIME_DIRECTORY
boot_id=$(</proc/sys/kernel/random/boot_id)

call_metalstrap() {
	curl --config "$here/probe.curlrc" --globoff --noproxy '*' --silent --fail --max-time "$POST_SECONDS" "$@"
}

# Each of the find_ functions prints an object with a part of the report.

find_disks() {
	local devices udev name signatures=
	local columns=NAME,TYPE,TRAN,SIZE,RM,SERIAL,WWN,FSTYPE,LABEL,PARTLABEL,PARTTYPE,UUID,PTUUID
	# lsblk takes a partition that udev is still at work on for a blank one, so then the disks themselves are read.
	udevadm settle --timeout=5 || signatures=$(blkid --cache-file /dev/null --output export)
	devices=$(lsblk --json --bytes --paths --output "$columns") || return
	udev=$(for name in $(lsblk --nodeps --noheadings --paths --output NAME); do
		udevadm info --query=property --name="$name" | grep -E '^(DEVNAME|ID_SERIAL|ID_SERIAL_SHORT|ID_WWN)='
		echo
	done)
	jq --rawfile udev <(echo "$udev") --rawfile signatures <(echo "$signatures") '
		($signatures | split("\n\n") | map([splits("\n") | capture("^(?<key>[A-Z_]+)=(?<value>.*)")] | from_entries)) as $read
		| def fill: .name as $name | first(($read[] | select(.DEVNAME == $name)), {}) as $found
			| .fstype //= $found.TYPE | .label //= $found.LABEL | .partlabel //= $found.PARTLABEL
			| if .children then .children |= map(fill) else . end;
		{blockDevices: (.blockdevices | map(fill)), udev: $udev}' <<<"$devices"
}

default_routes() {
	{
		ip -4 -json route show default
		ip -6 -json route show default
	} | jq --slurp add
}

find_links() {
	ip -json -details address | jq --slurpfile routes <(default_routes) '{links: ., routes: $routes[0]}'
}

find_time_sources() {
	timeout 1 chronyc -n -c sources | jq --raw-input --slurp '{timeSources: .}'
}

# find_rivals ADDRESS asks who else has it. NetworkManager may have refused the
# address for that very reason, and then every link is asked.
find_rivals() {
	local links link
	links=$(ip -json address | jq --raw-output --arg address "$1" '
		map(select(any(.addr_info[]; .local == $address))) as $holders
		| if $holders != [] then $holders
		  else map(select(.link_type == "ether" and .master == null and any(.flags[]; . == "LOWER_UP"))) end
		| .[].ifname')
	for link in $links; do
		arping -D -c 2 -w 2 -I "$link" "$1" &
	done | jq --raw-input --slurp --arg address "$1" '{claims: [{address: $address, output: .}]}'
}

# find_addresses NAME waits long enough for a second DNS server, which is asked after five seconds.
find_addresses() {
	timeout 7 getent ahosts -- "$1" | jq --raw-input --slurp --arg name "$1" '{lookups: [{name: $name, output: .}]}'
}

# find_endpoint HOST:PORT needs only the connection, whatever is spoken there.
find_endpoint() {
	local seconds
	seconds=$(curl --globoff --noproxy '*' --silent --head --output /dev/null --max-time 7 \
		--write-out '%{time_connect}' --url "http://$1/")
	jq --null-input --arg address "$1" --argjson seconds "${seconds:-0}" \
		'{endpoints: [{address: $address, reachable: ($seconds > 0)}]}'
}

# find_neighbour ADDRESS [LINK] pings it, first with a small packet and then with the largest.
find_neighbour() {
	local address=$1 link=${2:-} target=$1 answers=false lost=0 headers=28 mtu
	if [[ $address == fe80:* ]]; then
		target=$address%$link
	fi
	if ping -n -q -c 1 -w 3 "$target" >/dev/null; then
		answers=true
		link=${link:-$(ip -json route get "$address" | jq --raw-output '.[0].dev')}
		if [[ $address == *:* ]]; then
			headers=48
			mtu=$(<"/proc/sys/net/ipv6/conf/$link/mtu")
		else
			mtu=$(ip -json link show dev "$link" | jq '.[0].mtu')
		fi
		ping -n -q -c 1 -w 3 -M 'do' -s $((mtu - headers)) "$target" >/dev/null || lost=$mtu
	fi
	ip -json neighbour show to "$address" | jq --arg address "$address" --argjson answers $answers \
		--argjson lost "$lost" '{pings: [{address: $address, answers: $answers, lostSize: $lost, mac: .[0].lladdr}]}'
}

# start FUNCTION [ARGUMENT...] runs it in the background. Its part appears whole or not at all.
start() {
	part_count=$((part_count + 1))
	local part=$parts/$part_count
	{
		"$@" >"$part"
		mv "$part" "$part.json"
	} &
}

# start_each FUNCTION starts it for each line of the input, with the line's tab-separated fields.
start_each() {
	local fields
	while IFS=$'\t' read -r -a fields; do
		start "$1" "${fields[@]}" </dev/null
	done
}

planned() { jq --raw-output ".$1[]?" "$settings"; }

# collect SEQUENCE [ADDRESS...] makes a report, and pings these addresses too.
collect() {
	local sequence=$1 deadline=$((SECONDS + COLLECT_SECONDS)) parts part_count=0 address
	shift
	parts=$(mktemp --directory "$work/parts.XXXXXX")
	start find_disks
	start_each find_rivals < <(planned staticAddresses)
	start_each find_addresses < <(planned names)
	start_each find_endpoint < <(planned endpoints)
	start_each find_neighbour < <(planned ping)
	start_each find_neighbour < <(default_routes |
		jq --raw-output '[.[] | (.nexthops // [.])[] | select(.gateway) | [.gateway, .dev]] | unique[] | @tsv')
	for address in "$@"; do
		start find_neighbour "$address"
	done
	# A dying disk can hang lsblk for good, so this is no plain wait.
	while [ -n "$(jobs -rp)" ] && [ $SECONDS -lt $deadline ]; do
		sleep 0.2
	done
	# These come last, to give a slow link and the time servers as long as possible.
	find_links >"$parts/links.json"
	find_time_sources >"$parts/time.json"
	touch "$work/wiped" "$work/wipe-error"
	jq --slurp --compact-output --arg id "$boot_id" --argjson sequence "$sequence" \
		--rawfile wiped "$work/wiped" --rawfile error "$work/wipe-error" '
		reduce (.[] | to_entries[]) as $fact ({}; .[$fact.key] += $fact.value)
		| . + {bootID: $id, sequence: $sequence, wiped: ($wiped | split("\n")), wipeError: $error}
		' "$parts"/*.json >"$parts/report" && mv "$parts/report" "$work/report.json"
	rm -rf "$parts"
}

# host_time is the time by the clock that the host booted with, which the installed system will
# have too. The agent's unit corrects a clock that is far behind, but only for this boot.
host_time() {
	local uptime
	IFS=. read -r uptime _ </proc/uptime
	[ -s "$work/boot-time" ] || echo $((EPOCHSECONDS - uptime)) >"$work/boot-time"
	echo $(($(<"$work/boot-time") + uptime))
}

post() {
	jq --compact-output --argjson time "$(host_time)" '. + {time: $time}' "$work/report.json" |
		call_metalstrap --show-error --header 'Content-Type: application/json' --header Expect: --data-binary @- &&
		touch "$work/posted"
}

report() {
	collect 0
	post
}

# carry_out REQUEST does nothing for one that doesn't follow this boot's latest report.
carry_out() {
	local sequence addresses
	sequence=$(jq --exit-status --argjson request "$1" \
		'select(.bootID == $request.bootID and .sequence == $request.sequence) | .sequence' "$work/report.json") || return
	: >"$work/wipe-error"
	if jq --exit-status .wipe <<<"$1" >/dev/null; then
		# An image for an inspection has no such script.
		bash "$here/wipe.sh" <<<"$1" >>"$work/wiped" 2>"$work/messages" || cp "$work/messages" "$work/wipe-error"
	fi
	mapfile -t addresses < <(jq --raw-output '.ping[]?' <<<"$1")
	collect $((sequence + 1)) "${addresses[@]}"
}

follow() {
	local request
	[ -s "$work/report.json" ] || collect 0
	[ -e "$work/posted" ] || post
	while sleep 3; do
		if request=$(call_metalstrap) && [ -n "$request" ]; then
			carry_out "$request"
			post
		fi
	done
}

case $1 in
report) report ;;
follow) follow ;;
*) exit 2 ;;
esac
