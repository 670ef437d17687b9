"""The cases. Each runs in an empty folder, and yields rows of the table."""

from __future__ import annotations

import filecmp
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from corpus import CHAIN, SOURCES, Command, Corpus, Failure, gencode, library_name, run, steps_of
from measure import own_usage, race, remove, section_size, timed, unpacked_size

USUAL = 10  # libraries
LARGE = 10 * USUAL
ARCHS = ("sm_75", "sm_80", "sm_86", "sm_90")
BLACKWELL_ARCHS = ("sm_80", "sm_86", "sm_90", "sm_100")
HIP_ARCHS = ("gfx908", "gfx90a", "gfx942", "gfx1030")
STATE = ".rdcwrap"


@dataclass
class Bench:
    corpus: Corpus
    programs: Sequence[Path]  # rdcwrap, then any other builds of it
    clang: str
    rounds: int

    @property
    def rdcwrap(self) -> Path:
        return self.programs[0]


@dataclass
class Row:
    what: str
    ours: str
    peer: str
    result: str
    target: str = ""
    met: bool | None = None


def ms(seconds: float) -> str:
    return f"{seconds * 1e3:,.{2 if seconds < 0.01 else 0}f} ms"


def mb(size: float) -> str:
    return f"{size / 1e6:,.1f} MB"


def gain(what: str, ours: float, peer: str, theirs: float, target: float | None,
         unit: Callable[[float], str] = ms) -> Row:
    row = Row(what, unit(ours), f"{peer} {unit(theirs)}",
              f"{theirs / ours:.1f}x {'faster' if unit is ms else 'smaller'}")
    if target:
        row.target, row.met = f">= {target:g}x", theirs / ours >= target
    return row


def cost(what: str, ours: float, peer: str, theirs: float, target: float | None,
         unit: Callable[[float], str] = ms) -> Row:
    row = Row(what, unit(ours), f"{peer} {unit(theirs)}", f"{ours / theirs:.2f}x as much")
    if target:
        row.target, row.met = f"<= {target:g}x", ours / theirs <= target
    return row


def expect(condition: bool, complaint: str) -> None:
    if not condition:
        raise Failure(complaint)


def expect_whole_image(section: str) -> int:
    """A link that is fast because it left code out is no result. Returns the peer's image's size."""
    ours, theirs = unpacked_size("cold", section), unpacked_size("peer", section)
    expect(ours > 0.99 * theirs > 0, f"our image has {ours} bytes, and the peer's {theirs}")
    expect(filecmp.cmp("cold", "cached", shallow=False), "the cache changed the output")
    return section_size("peer", section)


@dataclass
class DeviceLink:
    cold: float
    cached: float
    nvcc: float
    floor: float
    image: int


def bare_nvlinks(nvcc: Command, inputs: Command) -> list[Command]:
    """What nvcc would run, newest arch first, since that takes longest."""
    steps = steps_of(run([*nvcc, "-dryrun", "--keep", "input.o"]), "nvlink")
    return [[*step[:step.index("input.o")], *inputs, *step[step.index("input.o") + 1:]]
            for step in reversed(steps)]


def device_link(bench: Bench, options: Command, inputs: Command, rounds: int,
                nvcc: Command = ("nvcc",)) -> DeviceLink:
    peer: Command = [*nvcc, "-t", "0", "-dlink", *options, "-o", "peer"]
    ours: Command = [bench.rdcwrap, "-dlink", *options, *inputs, "-o"]
    nvlinks = bare_nvlinks(peer, inputs)
    cold, cached, native, floor = race(
        rounds, timed([*ours, "cold"], without=[STATE, "cold"]),
        timed([*ours, "cached"], without=["cached"]), timed([*peer, *inputs], without=["peer"]),
        timed(*nvlinks, without=[str(step[step.index("-o") + 1]) for step in nvlinks]))
    return DeviceLink(cold, cached, native, floor, expect_whole_image(".nv_fatbin"))


def cold_and_unchanged(bench: Bench, options: Command, inputs: Command,
                       rounds: int) -> Iterator[Row]:
    link = device_link(bench, options, inputs, rounds)
    cold, has_targets = f"cold, {mb(link.image)}", link.image >= 10e6
    yield gain(cold, link.cold, "nvcc", link.nvcc, 6 if has_targets else None)
    yield cost(cold, link.cold, "floor", link.floor, 1.5 if has_targets else None)
    yield gain("unchanged", link.cached, "nvcc", link.nvcc, 25)


def usual(bench: Bench) -> Iterator[Row]:
    """41 objects, sm_75 to sm_90"""
    return cold_and_unchanged(bench, gencode(ARCHS), bench.corpus.libraries(USUAL), bench.rounds)


def archive(bench: Bench) -> Iterator[Row]:
    """the same, from an archive"""
    library = bench.corpus.archive(bench.corpus.libraries(USUAL))
    return cold_and_unchanged(bench, gencode(ARCHS), [library], bench.rounds)


def blackwell(bench: Bench) -> Iterator[Row]:
    """41 objects, sm_80 to sm_100"""
    return cold_and_unchanged(bench, gencode(BLACKWELL_ARCHS), bench.corpus.libraries(USUAL),
                              bench.rounds)


def large(bench: Bench) -> Iterator[Row]:
    """401 objects, sm_75 to sm_90, with -no-compress"""
    return cold_and_unchanged(bench, [*gencode(ARCHS), "-no-compress"],
                              bench.corpus.libraries(LARGE), (bench.rounds + 2) // 3)


def compressed(bench: Bench) -> Iterator[Row]:
    """the same without it: the toolkit compresses an arch of over 10 MB"""
    return cold_and_unchanged(bench, gencode(ARCHS), bench.corpus.libraries(LARGE),
                              (bench.rounds + 2) // 3)


def smallest(bench: Bench) -> Iterator[Row]:
    """four tiny objects, one arch"""
    link = device_link(bench, ["-arch=sm_90"], bench.corpus.tiny_modules(4), 3 * bench.rounds)
    yield gain("cold", link.cold, "nvcc", link.nvcc, 1)


def nvcc_for_lto() -> Command:
    """In a toolkit laid out from wheels, nvcc's own LTO link fails unless libnvvm is moved."""
    here = run(["nvcc", "-dryrun", "-dlink", "input.o"]).partition("#$ _HERE_=")[2].splitlines()[0]
    root = Path(here).resolve().parent
    if (root / "nvvm/lib64/libnvvm.so").exists():
        return ["nvcc"]
    shutil.copytree(root / "bin", "cuda/bin", copy_function=os.symlink)
    os.makedirs("cuda/nvvm/lib64")
    os.symlink(next(root.rglob("libnvvm.so*")), "cuda/nvvm/lib64/libnvvm.so")
    for entry in root.iterdir():
        if entry.name not in ("bin", "nvvm"):
            os.symlink(entry, f"cuda/{entry.name}")
    return [os.path.abspath("cuda/bin/nvcc")]


def lto(bench: Bench) -> Iterator[Row]:
    """five objects, -dlto, one arch"""
    link = device_link(bench, ["-dlto", "-arch=sm_90"], bench.corpus.lto_library(),
                       (bench.rounds + 2) // 3, nvcc_for_lto())
    yield gain("cold", link.cold, "nvcc", link.nvcc, None)
    yield gain("unchanged", link.cached, "nvcc", link.nvcc, 100)


def program_using(bench: Bench, libraries: int) -> Path:
    return bench.corpus.program([f"{library_name(number)}::{function}"
                                 for number in range(libraries)
                                 for function in ("smooth", "order", "total")])


def whole_link(bench: Bench, ours: Command, peer: Command, rounds: int) -> list[float]:
    """Cold, cached, and the peer."""
    return race(rounds, timed([bench.rdcwrap, *ours, "-o", "cold"], without=[STATE, "cold"]),
                timed([bench.rdcwrap, *ours, "-o", "cached"], without=["cached"]),
                timed([*peer, "-o", "peer"], without=["peer"]))


def program(bench: Bench) -> Iterator[Row]:
    """the usual objects, with the host link"""
    line: Command = [*gencode(ARCHS), program_using(bench, USUAL), *bench.corpus.libraries(USUAL)]
    cold, cached, nvcc = whole_link(bench, line, ["nvcc", "-t", "0", *line], bench.rounds)
    expect_whole_image(".nv_fatbin")
    yield gain("cold", cold, "nvcc", nvcc, None)
    yield gain("unchanged", cached, "nvcc", nvcc, None)


def lto_shared(bench: Bench) -> Iterator[Row]:
    """the objects of `lto` as a shared library, for which rdcwrap reads their IR"""
    line: Command = ["-dlto", "-arch=sm_90", "-shared", *bench.corpus.lto_library()]
    cold, cached, nvcc = whole_link(bench, line, [*nvcc_for_lto(), *line], (bench.rounds + 2) // 3)
    yield cost("cold", cold, "nvcc", nvcc, None)
    yield gain("unchanged", cached, "nvcc", nvcc, None)


def members(bench: Bench) -> Iterator[Row]:
    """a program that uses a tenth of the large archive, one arch"""
    library = bench.corpus.archive(bench.corpus.libraries(LARGE))

    # By default, only nvcc's image is over the size at which the toolkit compresses.
    for mode in ("-no-compress", "-Xfatbin=-compress-all", "-m64"):
        line: Command = ["-arch=sm_90", mode, program_using(bench, LARGE // 10), library]
        run([bench.rdcwrap, "--rdcwrap-members=needed", *line, "-o", "ours"])
        run(["nvcc", *line, "-o", "peer"])
        yield gain("image" if mode == "-m64" else f"image, {mode}",
                   section_size("ours", ".nv_fatbin"), "nvcc", section_size("peer", ".nv_fatbin"),
                   5, mb)


def hip_with(bench: Bench, driver: str) -> Iterator[Row]:
    clang = [bench.clang, driver, *(f"--offload-arch={arch}" for arch in HIP_ARCHS), "-nogpulib"]
    line: Command = [*clang, "-O2", "-fgpu-rdc", "--hip-link", "-no-hip-rt", "-shared",
                     *bench.corpus.hip_libraries(clang, USUAL)]
    cold, cached, native = whole_link(bench, line, line, (bench.rounds + 1) // 2)
    expect_whole_image(".hip_fatbin")
    yield gain("cold", cold, "clang", native, 1.7)
    yield gain("unchanged", cached, "clang", native, 25)


def hip(bench: Bench) -> Iterator[Row]:
    """21 objects to a shared library, four archs, old offload driver"""
    return hip_with(bench, "--no-offload-new-driver")


def hip_new(bench: Bench) -> Iterator[Row]:
    """the same, new offload driver"""
    return hip_with(bench, "--offload-new-driver")


def pass_through(bench: Bench) -> Iterator[Row]:
    """a host compile, by a g++ that does nothing"""
    os.symlink(shutil.which("true") or "", "g++")
    Path("a.cpp").touch()
    line = ["./g++", "-O2", "-g", "-std=c++17", "-Wall", "-Iinclude", "-DNDEBUG", "-MD", "-MF",
            "a.o.d", "-c", "a.cpp", "-o", "a.o"]
    bare, *wrapped = race(100 * bench.rounds, timed(line),
                          *(timed([build, *line]) for build in bench.programs))
    for build, seconds in zip(bench.programs, wrapped):
        kind, limit = ("dynamic", 2e-3) if section_size(build, ".interp") else ("static", 1e-3)
        yield Row(kind, ms(seconds), f"bare {ms(bare)}", f"{ms(seconds - bare)} added",
                  f"< {limit * 1e3:g} ms", seconds - bare < limit)


def host_only(bench: Bench) -> Iterator[Row]:
    """5,000 archive members with no device code"""
    inputs = [bench.corpus.program(["lib0000::smooth"]),
              bench.corpus.archive(bench.corpus.host_objects(5000))]
    for linker in ("bfd", "gold", "lld", "mold"):
        if shutil.which(f"ld.{linker}"):
            line: Command = ["g++", f"-fuse-ld={linker}", *inputs, "-lm", "-o", "app"]
            ours, bare = race(bench.rounds, timed([bench.rdcwrap, *line], without=["app"]),
                              timed(line, without=["app"]))
            yield cost(linker, ours, "bare", bare, 1.15)


def growth(bench: Bench, what: str, lines: Sequence[Command]) -> Iterator[Row]:
    """rdcwrap's own use in two cold links, the second ten times the first."""

    def least(line: Command) -> tuple[float, int]:
        runs = []
        for _ in range((bench.rounds + 2) // 3):
            remove([STATE, "out"])
            runs.append(own_usage([bench.rdcwrap, *line, "-o", "out"]))
        return min(usage.seconds for usage in runs), min(usage.memory for usage in runs)

    (seconds, memory), (more_seconds, more_memory) = map(least, lines)
    yield cost(f"{what}: CPU time", more_seconds, "a tenth", seconds, 12)
    yield cost(f"{what}: memory", more_memory, "a tenth", memory, 12, mb)


def scaling(bench: Bench) -> Iterator[Row]:
    """ten times the input, in archives"""
    corpus = bench.corpus
    yield from growth(bench, "bytes", [
        ["-dlink", *gencode(ARCHS), corpus.archive(corpus.libraries(count))]
        for count in (USUAL, LARGE)])
    yield from growth(bench, "modules", [
        ["g++", corpus.program([f"{library_name(at)}::smooth" for at in range(0, count, CHAIN)]),
         corpus.archive(corpus.tiny_modules(count))] for count in (200, 2000)])


def huge(bench: Bench) -> Iterator[Row]:
    """a shared library with 4.4 GiB of device code, most of it padding; needs that much disk"""
    run(["gcc", SOURCES.parents[1] / "tests/support/bulk.c", "-o", "bulk"])
    padding = [f"bulk{number}.o" for number in range(3)]
    for name in padding:
        run(["./bulk", name, ".nv_fatbin", "1500"])
    usage = own_usage([bench.rdcwrap, "g++", "-shared", *padding, *bench.corpus.libraries(USUAL),
                       "-o", "libhuge.so"])
    size = os.path.getsize("libhuge.so")
    expect(size > 1 << 32, f"the library has only {size} bytes")
    yield Row("private memory", mb(usage.private_memory), "", f"for {mb(size)}", "< 100 MB",
              usage.private_memory < 100e6)


Case = Callable[[Bench], Iterator[Row]]
CUDA_CASES: Sequence[Case] = (usual, archive, blackwell, large, compressed, smallest, lto, program,
                              lto_shared, members)
HIP_CASES: Sequence[Case] = (hip, hip_new)
OWN_CASES: Sequence[Case] = (pass_through, host_only, scaling, huge)
