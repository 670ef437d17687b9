#!/usr/bin/env python3
"""What the loader adds to start-up, for 300 fat binaries of 12 archs. docs/split.md has results.

Each line is the median of a program that only starts and ends. Where there is a GPU, another
run launches every kernel, to show what the joined fat binaries cost the driver.
"""
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SOURCES = ROOT / "tests/split/sources"
RDCWRAP = shutil.which("rdcwrap") or str(ROOT / "build/bin/rdcwrap")
COPIES = 300
BALLAST = 8192  # ints, which make the code for each arch about 36 KiB
RUNS = 21


def build() -> list[str]:
    """Compiles the objects, and returns their archs."""
    listed = subprocess.check_output(["nvcc", "--list-gpu-code"], text=True).split()
    archs = sorted(listed, key=lambda arch: int(arch[3:]))[-12:]
    flags = [f"-gencode=arch=compute_{arch[3:]},code={arch}" for arch in archs]
    subprocess.check_call(
        ["nvcc", "-c", "-t", "0", "-no-compress", f"-DBALLAST={BALLAST}", *flags, SOURCES / "copy.cu"]
    )
    subprocess.check_call(["gcc", "-c", SOURCES / "copies.c"])
    for copy in range(COPIES):
        shutil.copy("copy.o", f"{copy}.o")
    return archs


def link(split: str) -> None:
    objects = [f"{copy}.o" for copy in range(COPIES)]
    subprocess.check_call([RDCWRAP, "g++", f"--rdcwrap-split={split}", "copies.o", *objects])


def run(job: str) -> tuple[float, float, float, str]:
    """Milliseconds of wall and of CPU time, peak resident MiB, and the output."""
    start = time.perf_counter()
    with subprocess.Popen(["./a.out", job], stdout=subprocess.PIPE) as child:
        _, _, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
        said = child.communicate()[0].decode().strip()
    return wall * 1e3, (usage.ru_utime + usage.ru_stime) * 1e3, usage.ru_maxrss / 1024, said


def report(title: str) -> None:
    runs = [run("") for _ in range(RUNS)]
    wall = statistics.median(one[0] for one in runs)
    cpu = statistics.median(one[1] for one in runs)
    line = f"{title:26}{wall:6.1f} ms{cpu:6.1f} ms CPU{run('mappings')[3]:>6} mappings"
    if shutil.which("nvidia-smi"):
        wall, _, memory, right = run("run")
        line += f"; {right} right in {wall:.0f} ms and {memory:.0f} MiB"
    print(line)


def keep_parts(archs: list[str]) -> None:
    for part in Path("a.out.rdc").iterdir():
        if part.stem not in archs:
            part.unlink()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        archs = build()
        link("off")
        report("not split")
        link("files")
        report("one part for all archs")
        link("per-arch")
        report("all 12 parts")
        keep_parts(archs[::2] + ["sm_90"])
        report("every other part")
        keep_parts(["sm_90"])
        report("sm_90 alone")


if __name__ == "__main__":
    main()
