# The example under Bazel itself, in its sandbox. One file, so that there is one server.
# bats file_tags=slow

load ../hip/hip
load bazel

TARGETS=(//:app //:libdiamond.so //:diamond_test)
WITH_CC=(--noenable_bzlmod --repo_env=CC=rdcwrap-cc --copt=--offload-arch=sm_90)
[[ ! ${TEST_BAZEL-} ]] || WITH_CC[0]=--extra_toolchains=@local_config_cc_toolchains//:all

setup_file() {
	start_workspace
	cat >"$WORKSPACE/WORKSPACE" <<-'END'
		local_repository(name = "rdcwrap", path = "../../configs/bazel")
		load("@rdcwrap//:repositories.bzl", "rdcwrap_toolchain")
		rdcwrap_toolchain(name = "with_clang", archs = ["sm_90"], settings = {"host-cc": "clang-19"})
		rdcwrap_toolchain(name = "no_nvcc", settings = {"nvcc": "/nowhere/nvcc"})
	END
	touch "$WORKSPACE/WORKSPACE.bzlmod"
	[[ ! ${TEST_BAZEL-} ]] || echo 'use_repo(use_extension("@rules_cc//cc:extensions.bzl",
		"cc_configure_extension"), "local_config_cc_toolchains")' >>"$WORKSPACE/MODULE.bazel"
	write_hip_package
}

# Bazel knows no .hip suffix.
write_hip_package() {
	local name
	mkdir "$WORKSPACE/hip"
	cp "$SOURCES"/{diamond.h,main.c} "$WORKSPACE/hip"
	for name in base left; do cp "$SOURCES/$name.hip" "$WORKSPACE/hip/$name.cc"; done
	cat >"$WORKSPACE/hip/BUILD" <<-'END'
		load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
		COPTS = ["-x", "rocm", "--offload-arch=gfx90a", "-fgpu-rdc", "-nogpulib"]
		cc_library(name = "base", srcs = ["base.cc"], hdrs = ["diamond.h"], copts = COPTS)
		cc_library(name = "left", srcs = ["left.cc"], copts = COPTS, deps = [":base"])
		cc_binary(name = "app", srcs = ["main.c"], copts = ["-DFIRST=run_left"], deps = [":left"])
	END
}

teardown_file() {
	stop_bazel
}

# assert_diamond ARCHS FILE...: each registers one image, in which the kernel has these archs.
assert_diamond() {
	local file report
	for file in "${@:2}"; do
		report=$(registrations "$WORKSPACE/bazel-bin/$file") || fail "$report" || return
		assert_equal "$(grep '^image\|^kernel' <<<"$report" | xargs)" \
			"image $file linked $1 kernel _Z3topv $1" || return
	done
}

@test "the module's toolchain builds a program, a linkshared library and a dynamic test" {
	run -0 bazel build "${TARGETS[@]}"
	refute_output "rdcwrap: " "warning"
	assert_diamond sm_80,sm_90 app libdiamond.so diamond_test
	assert_contains "$(readelf -d "$WORKSPACE/bazel-bin/diamond_test")" liblib{top,left,right,base}.so
}

@test "what took a library over is linked again when the library's device code changes" {
	local before
	bazel build //:diamond_test
	before=$(digest <"$WORKSPACE/bazel-bin/diamond_test")
	sed -i 's/x + 1/x + 2/' "$WORKSPACE/base.cu"
	bazel build //:diamond_test
	refute_contains "$(digest <"$WORKSPACE/bazel-bin/diamond_test")" "$before"
	assert_diamond sm_80,sm_90 diamond_test
	cp "$ROOT/examples/bazel/base.cu" "$WORKSPACE"
	bazel build "${TARGETS[@]}"
}

@test "the executable, its settings and the compilers' versions are inputs of a link" {
	run -0 bazel aquery 'mnemonic(CppLink, //:app)'
	assert_output libexec/rdcwrap-cc rdcwrap.yaml versions.txt
	assert_contains "$(cat "$TOP"/output/external/*rdcwrap_toolchain/versions.txt)" "$(nvcc --version)"
}

@test "outside the sandbox, the same bytes come out and nothing else is written" {
	bazel build //:app
	cp "$WORKSPACE/bazel-bin/app" sandboxed
	rm -f "$WORKSPACE"/bazel-bin/{app,_objs/top/top.pic.o}
	run -0 bazel build --spawn_strategy=local //:app
	assert_output "2 local"
	cmp sandboxed "$WORKSPACE/bazel-bin/app"
	assert_equal "$(cd "$WORKSPACE/bazel-bin/_objs/top" && echo *)" "top.pic.d top.pic.o"
	assert_equal "$(find "$TOP/output/execroot" -name .rdcwrap)" ""
}

# bats test_tags=workspace
@test "the repository rule works from a WORKSPACE, with clang and optimization" {
	bazel build --noenable_bzlmod --extra_toolchains=@with_clang//:toolchain -c opt //:app
	assert_diamond sm_90 app
	assert_contains "$(readelf -p .comment "$WORKSPACE/bazel-bin/_objs/top/top.o")" "clang version 19"
}

# bats test_tags=workspace
@test "a compiler that is not there is named" {
	run ! bazel build --noenable_bzlmod --extra_toolchains=@no_nvcc//:toolchain //:app
	assert_output "/nowhere/nvcc, the nvcc setting, was not found"
}

@test "CC=rdcwrap-cc alone builds all three" {
	run -0 bazel build "${WITH_CC[@]}" "${TARGETS[@]}"
	refute_output "rdcwrap: "
	assert_diamond sm_90 app libdiamond.so diamond_test
}

@test "and XLA's ROCm lines, with the real HIP headers" {
	bazel build "${WITH_CC[@]}" //hip:app
	use_archs gfx90a
	check "$WORKSPACE/bazel-bin/hip/app"
	assert_output "launch left_kernel" "variable seed = 7"
}

# bats test_tags=workspace
@test "with CC=gcc, Bazel cannot build the example" {
	run ! bazel build --noenable_bzlmod --repo_env=CC=gcc //:app
	assert_output "-fgpu-rdc"
}
