# Runs Bazel offline. The tests of a file share one workspace, one server and one output base.
# shellcheck shell=bash

# Bazel's own tools depend on these, and would download them. C++ rules use none.
UNUSED_MODULES=(rules_cc rules_java rules_license rules_proto rules_python buildozer protobuf zlib
	apple_support)

# For setup_file: copies the example and the module, and writes the settings for being offline.
start_workspace() {
	isolate
	export TOP=$BATS_FILE_TMPDIR WORKSPACE=$BATS_FILE_TMPDIR/examples/bazel
	export BAZEL_PATH=$PATH BAZEL_TOOLS
	BAZEL_TOOLS=$(provisioned tools) || return
	mkdir -p "$TOP/examples" "$TOP/configs" "$TOP/registry"
	cp -r "$ROOT/examples/bazel" "$TOP/examples"
	cp -r "$ROOT/configs/bazel" "$TOP/configs"

	# conda-forge's build finds its libraries relative to that root. The sandbox would hide /tmp,
	# where the checkout may be.
	cat >"$TOP/bazelrc" <<-END
		startup --output_user_root=$BAZEL_TOOLS/share/bazel --output_base=$TOP/output
		startup --max_idle_secs=120 --host_jvm_args=-XX:TieredStopAtLevel=1
		common --repository_disable_download --registry=file://$TOP/registry --lockfile_mode=off
		common --color=no --curses=no --noshow_progress
		build --jobs=2 --spawn_strategy=sandboxed --noincompatible_sandbox_hermetic_tmp
	END
	write_stubs
}

# For teardown_file.
stop_bazel() {
	bazel shutdown
	chmod -R u+w "$TOP/output"
}

# The environment is the same for every test, as a change would have Bazel start over.
bazel() {
	env -i -C "$WORKSPACE" HOME="$TOP/home" USER=test PATH="$BAZEL_PATH" \
		JAVA_HOME="$BAZEL_TOOLS/lib/jvm" "$BAZEL_TOOLS/bin/bazel-real" \
		--nosystem_rc --bazelrc="$TOP/bazelrc" "$@" 3>&- 4>&-
}

# stub MODULE FILE LINE...: appends to a file of a stand-in for a module.
stub() {
	local file=$TOP/stubs/$1/$2
	mkdir -p "${file%/*}"
	touch "${file%/*}/BUILD"
	printf '%s\n' "${@:3}" >>"$file"
}

write_stubs() {
	local name bases
	for name in "${UNUSED_MODULES[@]}"; do
		stub "$name" MODULE.bazel "module(name = '$name')"
	done
	stub rules_cc cc/defs.bzl
	printf 'def cc_%s(**kwargs): native.cc_%s(**kwargs)\n' library{,} toolchain{,} \
		toolchain_suite{,} >"$TOP/stubs/rules_cc/cc/defs.bzl"
	stub rules_java java/repositories.bzl 'def rules_java_'{dependencies,toolchains}'(): pass'
	stub rules_java toolchains/jdk_build_file.bzl 'JDK_BUILD_TEMPLATE = ""'
	stub rules_java toolchains/local_java_repository.bzl 'def local_java_repository(**kwargs): pass'
	echo "common --override_repository=rules_cc=$TOP/stubs/rules_cc" \
		"--override_repository=rules_java_builtin=$TOP/stubs/rules_java" >>"$TOP/bazelrc"

	# The real @platforms comes with Bazel, though not as a module.
	bazel --batch version >/dev/null 2>&1
	bases=("$BAZEL_TOOLS"/share/bazel/install/*/platforms)
	cp -r "${bases[0]}" "$TOP/stubs/platforms"
	stub platforms MODULE.bazel "module(name = 'platforms')" \
		"use_repo(use_extension('//host:extension.bzl', 'host_platform'), 'host_platform')"
	for name in "${UNUSED_MODULES[@]}" platforms; do
		echo "common --override_module=$name=$TOP/stubs/$name"
	done >>"$TOP/bazelrc"
}
