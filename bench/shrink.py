"""The cases for the shrink setting: its sizes against a rebuild's, and its memory."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from cases import Bench, Case, Row, cost, expect, gain, mb
from corpus import CORES, SOURCES, Command, gencode, in_parallel, run
from measure import execute, section_size

ARCHS = gencode(("sm_80", "sm_90"))
FOR_SIZE = ("-Xfatbin", "-compress-all", "--compress-mode=size")


def kb(size: float) -> str:
    return f"{size / 1e3:,.0f} kB"


def against_rebuild(bench: Bench, phase: str, target: float) -> Iterator[Row]:
    """The flags for size need CUDA 12.8 or later, and make code that needs driver 550."""
    plain, small = in_parallel(bench.corpus.lone_object,
                               ([phase, *ARCHS], [phase, *ARCHS, *FOR_SIZE]))
    main = bench.corpus.program(["lib0000::order"])

    def device_bytes(line: Command) -> int:
        run([*line, *ARCHS, main, "-o", "app"])
        return section_size("app", ".nv_fatbin") + section_size("app", "__nv_relfatbin")

    fast, best = (device_bytes([bench.rdcwrap, "nvcc", f"--rdcwrap-shrink={mode}",
                                "--rdcwrap-min-driver=550", plain]) for mode in ("fast", "best"))
    yield gain("fast", fast, "nvcc", device_bytes(["nvcc", plain]), None, kb)
    yield cost("best", best, "a rebuild", device_bytes(["nvcc", *FOR_SIZE, small]), target, kb)


def shrink_whole(bench: Bench) -> Iterator[Row]:
    """device bytes of whole-program code for two archs, against a rebuild for size"""
    return against_rebuild(bench, "-c", 1.02)


def shrink_rdc(bench: Bench) -> Iterator[Row]:
    """the same for relocatable code, without PTX"""
    return against_rebuild(bench, "-dc", 0.666)


def private_memory(pid: int | str, program: Path) -> int:
    """Of rdcwrap and the jobs that are copies of it, without the linker."""
    try:
        found = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        if not found or not program.samefile(f"/proc/{pid}/exe"):
            return 0
    except OSError:
        return 0
    return (int(found[1]) << 10) + sum(private_memory(child, program) for child in children)


def shrink_huge(bench: Bench) -> Iterator[Row]:
    """private memory for 4 GiB of entries, which are mostly padding"""
    sizes = range(33, 97)  # MiB
    run(["gcc", SOURCES.parents[1] / "tests/support/bulk.c", "-o", "bulk"])
    for size in sizes:
        run(["./bulk", f"{size}.o", ".nv_fatbin", str(size)])
    limit = 100e6 + CORES * 2 * (max(sizes) << 20)
    peak = 0

    def watch(pid: int) -> None:
        nonlocal peak
        while not os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT | os.WNOHANG):
            peak = max(peak, private_memory(pid, bench.rdcwrap))
            time.sleep(0.01)

    for mode in ("fast", "best"):
        peak = 0
        execute([bench.rdcwrap, "g++", f"--rdcwrap-shrink={mode}", "--rdcwrap-min-driver=550",
                 "-shared", *(f"{size}.o" for size in sizes), "-o", "libhuge.so"], watch)
        expect(0 < section_size("libhuge.so", ".nv_fatbin") < 1 << 30, "the library was not shrunk")
        yield Row(f"private memory, {mode}", mb(peak), "", f"for {mb(sum(sizes) << 20)}",
                  f"< {mb(limit)}", peak < limit)


SHRINK_CASES: Sequence[Case] = (shrink_whole, shrink_rdc, shrink_huge)
