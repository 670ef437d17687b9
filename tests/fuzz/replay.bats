#!/usr/bin/env bats
# Each fuzz target, under the sanitizers, over real inputs and those that once broke it.
# bats file_tags=slow

load ../helpers

@test "every target takes its seeds and its past findings" {
	make -s -C "$ROOT" fuzzers FUZZ_BUILD=build/replay FUZZ_OPTIMIZE=-O0
	"$ROOT/tests/fuzz/seeds" seeds
	for source in "$ROOT"/tests/fuzz/*.c; do
		target=$(basename "$source" .c)
		mapfile -t inputs < <(find "seeds/$target" "$ROOT/tests/fuzz/findings" -type f -path "*/$target/*")
		((${#inputs[@]} > 0))
		run -0 "$ROOT/build/replay/tests/fuzz/$target" "${inputs[@]}"
		assert_equal "$(grep -c '^Executed' <<<"$output")" "${#inputs[@]}"
	done
}
