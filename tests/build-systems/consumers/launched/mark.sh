#!/bin/sh
# mark.sh NAME COMMAND...: a launcher that says that it ran.
echo "launched by $1"
shift
exec "$@"
