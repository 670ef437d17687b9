# A virtual call and a call through a function pointer, from one library into another. Addresses
# of device functions are good only within one device link.
include $(dir $(firstword $(MAKEFILE_LIST)))../common.mk

app: main.o libsquare.a libmeasure.a
	$(LINK) $^ -o $@
