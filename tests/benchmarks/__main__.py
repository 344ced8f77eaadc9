"""`python -m tests.benchmarks [AREA ...] [-k TEXT]` prints a Markdown table for each area."""

import argparse
from importlib import import_module
from pathlib import Path

from tests.benchmarks.harness import HEADERS, measure

AREAS = sorted(p.stem.removeprefix("bench_") for p in Path(__file__).parent.glob("bench_*.py"))

parser = argparse.ArgumentParser(prog="python -m tests.benchmarks")
parser.add_argument("areas", nargs="*", help=f"any of {', '.join(AREAS)}; all by default")
parser.add_argument("-k", default="", help="run only the cases whose name holds this text")
arguments = parser.parse_args()

for area in arguments.areas or AREAS:
    print(f"\n### {area}\n\n| {' | '.join(HEADERS)} |\n|{'---|' * len(HEADERS)}")
    for case in import_module(f"tests.benchmarks.bench_{area}").cases():
        if arguments.k in case.name:
            print(f"| {' | '.join(measure(case))} |", flush=True)
