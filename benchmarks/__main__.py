"""Usage: python -m benchmarks [--scale 0.1] [SECTION ...]. Prints the results as a Markdown table."""

import argparse
import importlib
import tempfile
from pathlib import Path

SECTIONS = ("batch", "size", "streaming", "desk", "console", "reconcile")

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
parser.add_argument("--scale", type=float, default=1.0, help="of the inputs' sizes; the targets hold for 1")
arguments = parser.parse_args()
if unknown := set(arguments.sections) - set(SECTIONS):
    parser.error(f"there is no section {unknown.pop()}")

print("| what | measured | target | met |\n|---|---|---|---|")
for section in arguments.sections or SECTIONS:
    with tempfile.TemporaryDirectory() as folder:
        for what, measured, target, met in importlib.import_module(f"benchmarks.{section}").measure(
            Path(folder), arguments.scale
        ):
            print(
                f"| {what} | {measured} | {target} | {'' if met is None else 'yes' if met else '**no**'} |", flush=True
            )
