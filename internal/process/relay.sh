#!/bin/sh
# Usage: relay.sh PIPE COMMAND...
# Runs the command, prints what is written to the named pipe meanwhile, and exits as the command did.
pipe=$1
shift
rm -f "$pipe" && mkfifo -m 600 "$pipe" || exit

# With a writer of our own, the reader neither blocks on opening nor ends early.
exec 3<>"$pipe"
exec 4<"$pipe"
cat <&4 3>&- &
"$@" 3>&- 4<&-
status=$?
exec 3>&-
wait
rm -f "$pipe"
exit "$status"
