#!/usr/bin/env python3
"""Runs rdcwrap and its peers in turn, and prints one table of ratios against the targets."""

from __future__ import annotations

import argparse
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

sys.dont_write_bytecode = True

from cases import CUDA_CASES, HIP_CASES, OWN_CASES, Bench, Case, Row  # noqa: E402
from corpus import CORES, Corpus, Failure  # noqa: E402

GROUPS = {"cuda": CUDA_CASES, "amd": HIP_CASES, "own": OWN_CASES}
CASES = {case.__name__.replace("_", "-"): case for group in GROUPS.values() for case in group}
CLANGS = ("amdclang++", "clang++-22", "clang++-19", "clang++")


def parse_arguments() -> argparse.Namespace:
    listing = "\n".join(f"{title}:\n" + "".join(f"  {name:14}{case.__doc__}\n"
                                                for name, case in CASES.items() if case in group)
                        for title, group in GROUPS.items())
    parser = argparse.ArgumentParser(description=__doc__, epilog=listing,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help="a case or a group; default: all")
    parser.add_argument("--rdcwrap", type=Path, action="append", metavar="PATH",
                        help="the executable; others are measured only for passing a call through")
    parser.add_argument("--folder", type=Path, default=Path("build/bench"),
                        help="where the corpus is kept and the links are run")
    parser.add_argument("--clang", default=next(filter(shutil.which, CLANGS), "clang++"))
    parser.add_argument("--rounds", type=int, default=7, help="long cases take fewer")
    arguments = parser.parse_args()
    for name in arguments.names:
        if name not in CASES and name not in GROUPS:
            parser.error(f"{name} is not a case or a group; --help lists them")
    return arguments


def run_case(case: Case, bench: Bench, folder: Path) -> Iterator[Row]:
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        os.chdir(scratch)
        os.environ["RDCWRAP_STATE_DIR"] = f"{scratch}/.rdcwrap"
        try:
            yield from case(bench)
        finally:
            os.chdir(folder)


def print_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows)]
    for row in (rows[0], ["-" * width for width in widths], *rows[1:]):
        print("| " + " | ".join(cell.ljust(width) for cell, width in zip(row, widths)) + " |")


def main() -> int:
    arguments = parse_arguments()
    folder = arguments.folder.resolve()
    programs = [path.resolve() for path in arguments.rdcwrap or [Path("build/bin/rdcwrap")]]
    bench = Bench(Corpus(folder / "corpus"), programs, arguments.clang, arguments.rounds)
    wanted = [case for name in arguments.names or CASES
              for case in GROUPS.get(name) or [CASES[name]]]
    table = [["Case", "Measure", "rdcwrap", "Peer", "Result", "Target", ""]]
    failed = False
    start = time.monotonic()

    # Neither the user's settings nor the jobserver of `make bench` are to shape the result.
    for variable in list(os.environ):
        if variable.startswith(("RDCWRAP_", "NVCC_", "MAKEFLAGS")):
            del os.environ[variable]
    folder.mkdir(parents=True, exist_ok=True)

    for name, case in CASES.items():
        if case not in wanted:
            continue
        try:
            for row in run_case(case, bench, folder):
                table.append([name, row.what, row.ours, row.peer, row.result, row.target,
                              {True: "met", False: "MISSED", None: ""}[row.met]])
                print(f"[{time.monotonic() - start:4.0f} s]", *table[-1], sep="  ", file=sys.stderr)
        except (Failure, OSError) as failure:
            print(f"{name} failed: {failure}", file=sys.stderr)
            failed = True

    print(f"{CORES} cores, load average {os.getloadavg()[0]:.1f}\n")
    print_table(table)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
