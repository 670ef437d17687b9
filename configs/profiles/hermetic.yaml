# Sandboxes and remote execution: nothing is written but the outputs that the build declares.
format: 1

state-dir: off
cache: off

# Whether lld happens to be installed plays no part in the result.
linker: keep

# The build system counts each command as one job.
jobs: 1
