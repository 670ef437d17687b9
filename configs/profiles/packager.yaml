# A distribution's build for every arch, run once in a clean folder.
format: 1

# Each arch goes to its own file in OUTPUT.rdc/, to be shipped as its own package.
split: per-arch

# Static libraries can go into users' shared ones.
pic: always

# The distribution chooses the linker.
linker: keep

cache: off
