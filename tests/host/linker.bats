#!/usr/bin/env bats
# The linker setting: when lld is chosen, and when it must not be.

load ../helpers
load host

setup() {
	isolate
	module base
	main_calling base
	archive_each base
}

@test "a static archive with device code gets lld" {
	rdcwrap g++ main.o libbase.a -o app
	assert_equal "$(linker_of app)" lld
	assert_linked app sm_90 base
}

@test "so do the usual kinds of link" {
	for flags in -no-pie -shared -fopenmp "-static-libstdc++ -static-libgcc" "-rdynamic -s -Wl,-z,now"; do
		# shellcheck disable=SC2086 # several flags
		rdcwrap g++ $flags main.o libbase.a -o app
		assert_equal "$flags: $(linker_of app)" "$flags: lld"
	done
}

@test "one of NVIDIA's static libraries gets lld by its name, and the runtime's own do not" {
	c_object rand 'int base_run(void) { return 1; }'
	ar rcs libcurand_static.a rand.o
	rdcwrap g++ main.o -L. -lcurand_static -o app
	assert_equal "$(linker_of app)" lld

	rdcwrap main.o base.o -lculibos -o app
	assert_equal "$(linker_of app)" bfd
}

@test "the user's linker stands, as does keep; lld and bfd can be set" {
	rdcwrap g++ -fuse-ld=gold main.o libbase.a -o app
	assert_equal "$(linker_of app)" gold
	rdcwrap g++ --rdcwrap-linker=keep main.o libbase.a -o app
	assert_equal "$(linker_of app)" bfd
	rdcwrap g++ --rdcwrap-linker=lld main.o base.o -o app
	assert_equal "$(linker_of app)" lld
	rdcwrap g++ --rdcwrap-linker=bfd -fuse-ld=mold main.o libbase.a -o app
	assert_equal "$(linker_of app)" bfd
}

# assert_keeps_hello LINKER FILE...: with these in the link, LINKER makes our program, which prints
# "hello". The one that lld makes by itself does not.
assert_keeps_hello() {
	rdcwrap g++ main.o "${@:2}" libbase.a -o app
	assert_equal "$(linker_of app)" "$1"
	run -0 ./app
	assert_output hello

	rdcwrap g++ -fuse-ld=lld main.o "${@:2}" libbase.a -o other
	run ./other
	refute_output hello
}

@test "not with a GCC LTO object, whose code lld leaves out" {
	c_object hello 'int puts(const char *); __attribute__((constructor)) static void f(void) { puts("hello"); }' -flto
	assert_keeps_hello bfd hello.o

	run ! rdcwrap g++ --rdcwrap-linker=lld main.o hello.o libbase.a -o app
	assert_output "hello.o is a GCC LTO object"
}

@test "not with .ctors, which lld does not run" {
	c_object hello 'int puts(const char *); static void f(void) { puts("hello"); }
		__attribute__((used, section(".ctors"))) static void (*p)(void) = f;'
	assert_keeps_hello bfd hello.o
}

@test "our lld takes a symbol from the archive that GNU ld would" {
	c_object first 'const char *word(void) { return "goodbye"; }'
	c_object second 'const char *word(void) { return "hello"; }'
	c_object say 'int puts(const char *); const char *word(void);
		__attribute__((constructor)) static void f(void) { puts(word()); }'
	archive_each first second
	assert_keeps_hello lld libfirst.a say.o libsecond.a
}

@test "our lld takes a symbol from the member that GNU ld would" {
	c_object default '__attribute__((weak)) const char *word(void) { return "goodbye"; }'
	c_object say 'int puts(const char *); const char *word(void); void say(void) { puts(word()); }'
	c_object override 'const char *word(void) { return "hello"; }'
	c_object start 'void say(void); __attribute__((constructor)) static void f(void) { say(); }'
	ar rcs libwords.a default.o say.o override.o
	assert_keeps_hello lld start.o libwords.a
}

@test "our lld runs initialisers in GNU ld's order" {
	c_object x 'extern int z; int *x = &z;'
	c_object y 'const char *y = "goodbye"; __attribute__((constructor)) static void f(void) { y = "hello"; }'
	c_object z 'int puts(const char *), z; extern const char *y;
		__attribute__((constructor)) static void f(void) { puts(y); }'
	c_object start 'extern char x, y; void *both[] = { &x, &y };'
	ar rcs libxyz.a z.o x.o y.o
	assert_keeps_hello lld start.o libxyz.a
}

# assert_fails_as_gnu MESSAGE WORD...: lld by itself would link these.
assert_fails_as_gnu() {
	rdcwrap g++ -fuse-ld=lld main.o "${@:2}" libbase.a -o app
	run -1 rdcwrap g++ main.o "${@:2}" libbase.a -o app
	assert_output "$1"
}

@test "a shared library's undefined symbol still fails the link" {
	c_object other 'int other;' -fPIC
	c_object user 'int missing(void); int use(void) { return missing(); }' -fPIC
	gcc -shared other.o -o libother.so
	gcc -shared user.o -Wl,--no-as-needed,-rpath,. -L. -lother -o libuser.so
	assert_fails_as_gnu "undefined reference to \`missing'" -Wl,--no-as-needed ./libuser.so
}

@test "a reference to an earlier archive still fails the link" {
	c_object early 'int early;'
	c_object late 'extern int early; int *late = &early;'
	archive_each early
	assert_fails_as_gnu "undefined reference to \`early'" libearly.a late.o
}

@test "code that GNU ld refuses in a position-independent program still fails the link" {
	c_object direct 'asm("lea puts(%rip), %rax");'
	assert_fails_as_gnu "recompile with -fPIE" direct.o
}

@test "GNU ld's warnings are still shown" {
	c_object name 'char *tmpnam(char *); char *name(void) { return tmpnam(0); }'
	run -0 rdcwrap g++ main.o name.o libbase.a -o app
	assert_output "the use of \`tmpnam' is dangerous"
}

@test "not in place of a script or a program that wraps ld" {
	mkdir site
	echo '#include <unistd.h>
		int main(int n, char **words) {
			char *more[1000] = { "ld", "-rpath=/opt/site" };
			for (int i = 1; i < n; i++) more[i + 1] = words[i];
			return execv("/usr/bin/ld", more);
		}' | gcc -xc - -o site/ld
	COMPILER_PATH=$PWD/site rdcwrap g++ main.o libbase.a -o app
	assert_contains "$(readelf -d app)" /opt/site

	# shellcheck disable=SC2016
	stub_tool ld 'exec "$REAL" "$@" -rpath /opt/script'
	rdcwrap -arch=sm_90 main.o libbase.a -o app
	assert_contains "$(readelf -d app)" /opt/script
}

@test "not in place of another toolchain's GNU ld, nor with a wrapper of lld" {
	mkdir toolchain
	cp "$(type -P ld)" toolchain
	PATH=$PWD/toolchain:$PATH rdcwrap g++ main.o libbase.a -o app
	assert_equal "$(linker_of app)" bfd

	# shellcheck disable=SC2016
	stub_tool ld.lld 'exec "$REAL" "$@"'
	rdcwrap g++ main.o libbase.a -o app
	assert_equal "$(linker_of app)" bfd
}

@test "not with a linker script that does more than list libraries" {
	echo 'INPUT(libbase.a)' >list.ld
	rdcwrap g++ main.o list.ld -o app
	assert_equal "$(linker_of app)" lld
	echo 'INPUT(libbase.a) answer = 42;' >list.ld
	rdcwrap g++ main.o list.ld -o app
	assert_equal "$(linker_of app)" bfd
}

@test "our lld's dependency file names the archives, and no copy" {
	rdcwrap g++ main.o libbase.a -Wl,--dependency-file=app.d -o app
	assert_equal "$(linker_of app)" lld
	assert_contains "$(<app.d)" "app: " " libbase.a " libc.so.6
	refute_contains "$(<app.d)" "$TMPDIR"
}

@test "not where an object needs an executable stack" {
	c_object stack 'int x;' -Wa,--execstack
	rdcwrap g++ main.o stack.o libbase.a -o app
	assert_equal "$(linker_of app)" bfd
}

@test "under --gc-sections, the lld that we chose keeps what __start_ refers to" {
	c_object table 'int printf(const char *, ...); extern int __start_table[] __attribute__((weak));
		__attribute__((used, section("table"))) static int entry = 7;
		__attribute__((constructor)) static void f(void) { printf("entry=%d\n", __start_table ? *__start_table : 0); }'
	rdcwrap g++ -Wl,--gc-sections main.o table.o libbase.a -o app
	assert_equal "$(linker_of app)" lld
	run -0 ./app
	assert_output entry=7
}

@test "where our lld fails, the default linker gets its turn, and only that is seen" {
	c_object text 'asm(".text; here: .quad here");'
	run -0 rdcwrap g++ main.o text.o libbase.a -o app
	assert_output "creating DT_TEXTREL"
	refute_output lld
	assert_equal "$(linker_of app)" bfd

	main_calling base nowhere
	run -1 rdcwrap g++ main.o libbase.a -o app
	assert_output "undefined reference to \`nowhere_run'"
	refute_output lld
	[[ ! -e app ]]
}

@test "a dry run shows both linkers" {
	run -0 rdcwrap g++ --rdcwrap-dry-run main.o libbase.a -o app
	assert_output "# host link with lld, if it gives the same program" "# if that fails: host link"
}

# assert_runs_with LINKER EXPECTED WORD...: say.o prints what word() returns.
assert_runs_with() {
	c_object say 'int printf(const char *, ...); int word(void);
		__attribute__((constructor)) static void f(void) { printf("word=%d\n", word()); }'
	rdcwrap g++ main.o say.o "${@:3}" libbase.a -L. "-Wl,-rpath,$PWD" -o app
	assert_equal "$(linker_of app)" "$1"
	assert_contains "$(./app)" "word=$2"
}

@test "our lld keeps a shared library that another needs without naming it" {
	c_object gsl 'int blas(void); int word(void) { return blas(); }' -fPIC
	c_object blas 'int blas(void) { return 42; }' -fPIC
	gcc -shared gsl.o -o libgsl.so
	gcc -shared blas.o -o libblas.so
	assert_runs_with lld 42 -Wl,--as-needed -lgsl -lblas

	gcc -shared gsl.o -L. -lblas "-Wl,-rpath,$PWD" -o libgsl.so
	rdcwrap g++ main.o say.o -Wl,--as-needed -L. -lgsl -lblas libbase.a -o app
	assert_equal "$(linker_of app)" lld
	refute_contains "$(readelf -d app)" libblas
}

@test "not where a group's later pass finds a shared library needed, which would change their order" {
	c_object first 'int first(void) { return 42; }' -fPIC
	c_object second 'int first(void); int word(void) { return first(); }' -fPIC
	gcc -shared first.o -o libfirst.so
	gcc -shared second.o -o libsecond.so
	assert_runs_with bfd 42 -Wl,--as-needed,--start-group -lfirst -lsecond -Wl,--end-group
	[[ $(readelf -d app) == *libfirst.so*libsecond.so* ]]
}

@test "not where an indirect dependency calls back into the program" {
	c_object inner 'int hook(void); int inner(void) { return hook(); }' -fPIC
	c_object outer 'int inner(void); int word(void) { return inner(); }' -fPIC
	c_object hook 'int hook(void) { return 42; }'
	gcc -shared inner.o -o libinner.so
	gcc -shared outer.o -L. -linner "-Wl,-rpath,$PWD" -o libouter.so
	assert_runs_with bfd 42 hook.o -louter
}

@test "not with --wrap" {
	c_object both 'int h(void) { return 1; } int word(void) { return h(); } int __wrap_h(void) { return 2; }'
	assert_runs_with bfd 1 both.o -Wl,--wrap=h
}

@test "but with those that rdcwrap adds, which give a library the same CUDA symbols under both" {
	echo 'static __managed__ int value; static __global__ void kernel() { value++; }
		extern "C" int base_run() { kernel<<<1, 1>>>(); return 1; }' >wrapped.cu
	fixture base.o wrapped.cu nvcc -dc -arch=sm_90 -Xcompiler -fPIC && archive_each base
	for runtime in -l:libcudart_static.a -lcudart; do
		for setting in auto keep; do
			rdcwrap --rdcwrap-linker=$setting g++ -shared -Wl,-u,base_run libbase.a -L"$(cuda_library_dir)" \
				$runtime -o lib$setting.so
			nm -D lib$setting.so | awk '/cuda/ { print $NF }' | sort >$setting.names
		done
		assert_equal "$(linker_of libauto.so) $(linker_of libkeep.so)" "lld bfd"
		assert_contains "$(nm libauto.so)" __wrap___cudaPopCallConfiguration __wrap___cudaInitModule
		diff auto.names keep.names
	done
}

@test "not where an archive member initialises a common block" {
	c_object common 'int block; int word(void) { return block; }' -fcommon
	c_object data 'int block = 42;'
	archive_each data
	assert_runs_with bfd 42 common.o libdata.a
}

@test "not with LD_RUN_PATH, which lld ignores" {
	LD_RUN_PATH=/opt/mine rdcwrap g++ main.o libbase.a -o app
	assert_contains "$(readelf -d app)" /opt/mine
	LD_RUN_PATH=/opt/mine rdcwrap g++ main.o libbase.a -Wl,-rpath,/opt/other -o app
	assert_equal "$(linker_of app)" lld
}

@test "not where a version script has several versions, or a link map is asked for" {
	echo 'ONE { global: *; }; TWO { global: *; } ONE;' >two.map
	rdcwrap g++ -shared -Wl,-u,base_run,--version-script=two.map libbase.a -o libtwo.so
	assert_contains "$(nm -D libtwo.so)" base_run@@TWO

	echo 'ONE { global: extern "C" { base_*; }; local: *; };' >one.map
	rdcwrap g++ -shared -Wl,-u,base_run,--version-script=one.map libbase.a -o libone.so
	assert_equal "$(linker_of libone.so)" lld

	rdcwrap g++ main.o libbase.a -Wl,-Map=app.map -o app
	assert_contains "$(<app.map)" "Linker script and memory map"
}

@test "an option that lld would leave out goes to the default linker" {
	run -0 rdcwrap g++ main.o libbase.a -Wl,-z,nodump -o app
	assert_equal "$output" ""
	assert_contains "$(readelf -d app)" NODUMP
}

build_id_of() {
	readelf -n "$1" | sed -n 's/.*Build ID: //p'
}

@test "our lld writes the kind of build id that the default linker would" {
	rdcwrap g++ main.o libbase.a -o app
	assert_equal "$(linker_of app)" lld
	[[ $(build_id_of app) =~ ^[0-9a-f]{40}$ ]]
	rdcwrap g++ main.o libbase.a -Wl,--build-id=0x1234abcd -o app
	assert_equal "$(build_id_of app)" 1234abcd
	rdcwrap g++ main.o libbase.a -Wl,--build-id=none -o app
	assert_equal "$(build_id_of app)" ""
}

@test "our lld writes the kind of rpath that the default linker would" {
	rdcwrap g++ main.o libbase.a -Wl,-rpath,/opt/mine -o app
	assert_equal "$(linker_of app)" lld
	assert_contains "$(readelf -d app)" "(RUNPATH)"

	# As GNU ld is built for Red Hat's distributions.
	# shellcheck disable=SC2016
	stub_tool ld 'exec "$REAL" --disable-new-dtags "$@"'
	rdcwrap g++ --rdcwrap-linker=lld main.o libbase.a -Wl,-rpath,/opt/mine -o app
	assert_equal "$(linker_of app)" lld
	assert_contains "$(readelf -d app)" "(RPATH)"
}
