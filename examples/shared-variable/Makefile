# One __device__ variable, defined in a library, and used by its kernel, the program's kernel and
# the host. Separate device links would each have a copy of their own.
include $(dir $(firstword $(MAKEFILE_LIST)))../common.mk

app: main.o libcounter.a
	$(LINK) $^ -o $@
