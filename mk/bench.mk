# make bench   rdcwrap against nvcc, clang and the bare tools. CASES='usual hip' picks some of
#              those that `bench/run.py --help` lists

.PHONY: bench

bench: all
	@$(MAKE) -s STATIC=1 BUILD=$(BUILD)/static
	@bench/run.py --folder $(BUILD)/bench --rdcwrap $(PROGRAM) \
		--rdcwrap $(BUILD)/static/bin/rdcwrap $(CASES)
