#!/bin/sh
# dpkg says "remove" and rpm "0", unless this is an upgrade. The journal stays, as it knows which hosts are installed.
if [ -d /run/systemd/system ] && { [ "$1" = remove ] || [ "$1" = 0 ]; }; then
	systemctl disable --now metalstrap.service || true
fi
