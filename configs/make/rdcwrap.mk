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

# The command $1 with rdcwrap in front of its program, behind any @ and VARIABLE=value.
rdcwrap_rest = $(wordlist 2,$(words $1),$1)
rdcwrap_unquiet = $(patsubst @%,%,$(firstword $1)) $(rdcwrap_rest)
rdcwrap_behind = $(firstword $1) $(call rdcwrap_plain,$(rdcwrap_rest))
rdcwrap_plain = $(if $(findstring =,$(firstword $1)),$(rdcwrap_behind),$(RDCWRAP) $1)
rdcwrap_front = $(if $(filter @%,$(firstword $1)),@$(call rdcwrap_plain,$(rdcwrap_unquiet)),$(rdcwrap_plain))

# A recursive variable stays so, since it may use $@ or a target's own variables.
define rdcwrap_wrap
rdcwrap_$1 $(if $(filter simple,$(flavor $1)),:= $$($1),= $(value $1))
override $1 = $$(call rdcwrap_front,$$(rdcwrap_$1))
endef
$(foreach name,CC CXX FC NVCC HIPCC,$(eval $(call rdcwrap_wrap,$(name))))
endif
