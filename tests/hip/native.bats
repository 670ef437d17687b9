#!/usr/bin/env bats
# The checker itself, on links that rdcwrap has no part in. Each wrong one here exits 0.

load hip

@test "the checker passes each toolchain's own correct link" {
	case_() {
		diamond
		native "${ARCHS[@]}" main.o top.o left.o right.o base.o -o app
		check_diamond ./app
	}
	with_toolchains case_
}

@test "the checker catches an archive behind -Wl," {
	main_calling run_left run_kinds
	use_toolchain hipcc
	compile left pure kinds
	ar rc libkinds.a kinds.o
	native "${ARCHS[@]}" main.o left.o pure.o -Wl,-L.,-lkinds -o app
	run -1 checked ./app
	assert_output "FAULT: _Z4fillIiEvPT_ is missing from gfx90a"
}

@test "the checker catches plain g++ on new-driver objects" {
	use_toolchain 22-new
	diamond
	g++ main.o top.o left.o right.o base.o -lamdhip64 -o app
	run -1 checked ./app
	assert_output "FAULT: a launched kernel was never registered"
}

@test "the checker catches differing arch lists" {
	compile left pure
	use_archs gfx90a
	compile kinds
	use_archs gfx1030 gfx90a
	main_calling run_left run_kinds
	native "${ARCHS[@]}" main.o left.o pure.o kinds.o -o app
	run -1 checked ./app
	assert_output "FAULT: shared_count is missing from gfx1030"
}

@test "the checker catches gfx90a against gfx90a:xnack+" {
	use_archs gfx90a:xnack+
	diamond
	use_archs gfx90a
	native "${ARCHS[@]}" main.o top.o left.o right.o base.o -o app
	run -1 checked ./app
	assert_output "FAULT: top_kernel is missing from gfx90a"
}

@test "the checker catches a link with no --offload-arch" {
	diamond
	native main.o top.o left.o right.o base.o -o app
	run -1 checked ./app
	assert_output "image 1: gfx906" "FAULT: top_kernel is missing from gfx90a"
}

@test "the checker catches mixed offload drivers" {
	compile left pure
	use_toolchain 22-new
	compile kinds
	use_toolchain 22-old
	main_calling run_left run_kinds
	native "${ARCHS[@]}" main.o left.o pure.o kinds.o -o app
	run -1 checked ./app
	assert_output "FAULT: a launched kernel was never registered"
}

@test "the checker catches the new driver's --emit-static-lib" {
	use_toolchain 22-new
	diamond
	native --emit-static-lib "${ARCHS[@]}" top.o left.o right.o base.o -o liball.a
	g++ main.o liball.a -lamdhip64 -o app
	run -1 checked ./app
	assert_output "FAULT: a launched kernel was never registered"
}

@test "the checker catches two of hipcc's static libraries sharing one image" {
	use_toolchain hipcc
	compile left right pure
	main_calling run_left run_right
	native --emit-static-lib "${ARCHS[@]}" left.o pure.o -o libleft.a
	native --emit-static-lib "${ARCHS[@]}" right.o pure.o -o libright.a
	g++ main.o libleft.a libright.a -lamdhip64 -o app
	run -1 checked ./app
	assert_output "FAULT: right_kernel is missing from gfx90a"
}
