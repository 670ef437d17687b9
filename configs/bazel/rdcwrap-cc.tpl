#!/bin/sh
# The settings come this way, not as flags of the toolchain, so that they also hold for rules that
# take only the compiler's path, as rules_cuda does.
top=${0%/*}/..
export PATH='%{path}' RDCWRAP_CONFIG="$top/rdcwrap.yaml"
exec "$top/libexec/rdcwrap-cc" "$@"
