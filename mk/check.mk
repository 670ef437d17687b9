# make setup GOAL...   installs what the goals need and this machine lacks, then makes them
# make demo            the diamond: failing with the plain tools, linking with rdcwrap
# make check           every test; those that need a GPU skip without one. TESTS=PATH... picks some
# make check-gpu       only the tests that need a GPU
# make lint            formatting, static analysis and compiler warnings

.PHONY: setup demo check check-gpu lint

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*.c))
RUN_TESTS := RDCWRAP_BIN=$(BUILD)/bin tests/run

setup:
	@scripts/setup $(filter demo check check-gpu lint,$(MAKECMDGOALS))

# Under -j, make would start on the other goals before their tools are there.
ifneq ($(filter setup,$(MAKECMDGOALS)),)
$(BUILD)/flags $(RUNTIME_OBJECTS) lint: | setup
endif

demo: all
	@scripts/demo $(BUILD)

check: all $(UNIT_TESTS)
	@$(RUN_TESTS) $(TESTS)

check-gpu: all
	@$(RUN_TESTS) tests/gpu

lint: export LINT_FLAGS := $(OWN_FLAGS)
lint:
	@scripts/lint

$(UNIT_TESTS): %: %.o $(BUILD)/librdcwrap.a
	$(CC) $(CFLAGS) $(MODE_FLAGS) $(LDFLAGS) -o $@ $^ $(LIBS) -lcmocka

-include $(UNIT_TESTS:=.d)
