# Puts rdcwrap in front of the compilers that a Makefile has chosen, whichever they are. Read it last:
#
#   make -f Makefile -f PREFIX/share/rdcwrap/make/rdcwrap.mk
#
# or include it at the Makefile's end.
ifndef rdcwrap_included
rdcwrap_included := yes

RDCWRAP ?= rdcwrap
NVCC ?= nvcc
HIPCC ?= hipcc

override CC := $(RDCWRAP) $(CC)
override CXX := $(RDCWRAP) $(CXX)
override FC := $(RDCWRAP) $(FC)
override NVCC := $(RDCWRAP) $(NVCC)
override HIPCC := $(RDCWRAP) $(HIPCC)
endif
