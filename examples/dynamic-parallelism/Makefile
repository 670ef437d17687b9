# A kernel launches a kernel from a library. That needs the device runtime, libcudadevrt.a, in
# both the device link and the host link; rdcwrap adds it.
include $(dir $(firstword $(MAKEFILE_LIST)))../common.mk

app: main.o libchild.a
	$(LINK) $^ -o $@
