#!/bin/sh
# The service is neither enabled nor started: it overwrites disks, so that is for a person to do.
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload || true
fi
