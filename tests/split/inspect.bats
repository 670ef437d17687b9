#!/usr/bin/env bats
# `inspect` on split outputs and their parts.
load split

PIECES='[[piece["code"] for piece in it[kind]] for kind in ("modules", "images", "device_links")]'

# pieces FILE: prints the code of each module, image and device link, in any order of kinds.
pieces() {
	run -0 rdcwrap inspect --json "$1"
	json "[[sorted(map(str, code)) for code in kind] for kind in $PIECES], it['bytes_by_arch']"
}

@test "a split program reads as it would unsplit" {
	pair && whole one && main_calling left one
	rdcwrap g++ main.o left.o base.o one.o -o plain
	for option in split=per-arch split=files part-size=13K; do
		rdcwrap g++ --rdcwrap-$option main.o left.o base.o one.o -o app
		assert_equal "$(pieces app)" "$(pieces plain)"
	done
}

@test "it lists the parts, installed or not, and the headroom" {
	whole_app && keep_parts app sm_80 sm_120
	run -0 rdcwrap inspect app
	assert_output "split into $PWD/app.rdc" "installed: sm_80" "absent: sm_90" headroom
	run -0 rdcwrap inspect --json app
	assert_equal "$(json '*[part["state"] for part in it["split"]["parts"]]')" \
		"installed absent installed"
	assert_equal "$(json '(1 << 31) - (8 << 20) < it["headroom"] < 1 << 31')" True
}

@test "a part tells its own archs and build" {
	whole_app --rdcwrap-split=files
	run -0 rdcwrap inspect --json app
	expected=$(json '"part", it["split"]["build"], it["bytes_by_arch"]')
	run -0 rdcwrap inspect --json app.rdc/sm_80-sm_120.part
	assert_equal "$(json 'it["kind"], it["split"]["build"], it["bytes_by_arch"]')" "$expected"
}

@test "it finds damage that the loader's samples miss" {
	whole one && main_calling one && inflate one.o 8M
	rdcwrap g++ --rdcwrap-split=per-arch main.o one.o -o app
	flip app.rdc/sm_120.part 100000
	assert_equal "$(offered app)" "$ALL"
	for file in app app.rdc/sm_120.part; do
		run -1 rdcwrap inspect $file
		assert_output "sm_120.part: its code is damaged"
	done
}

@test "no change to a part's header or index gets past it" {
	whole_app && cp app.rdc/sm_90.part good
	for offset in $(seq 0 11 700); do
		cp good bad.part && flip bad.part "$offset"
		run -1 rdcwrap inspect bad.part
	done
}

@test "a table of another version is refused" {
	whole_app
	flip app $((0x$(objdump -h app | awk '$2 == ".rdcwrap.split" { print $6 }') + 8))
	run -1 rdcwrap inspect app
	assert_output "another version of rdcwrap"
}
