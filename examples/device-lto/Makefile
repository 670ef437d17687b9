# Device link-time optimisation: the objects hold LTO IR, and the link inlines across them.
# rdcwrap sees that in the objects, so the link line has no -dlto and no arch.
include $(dir $(firstword $(MAKEFILE_LIST)))../common.mk

NVCCFLAGS = -arch=sm_$(ARCH) -dlto

app: main.o libpolynomial.a
	$(LINK) $^ -o $@
