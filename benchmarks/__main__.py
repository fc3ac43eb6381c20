"""Usage: python -m benchmarks [--scale 0.1] [SECTION ...]. Prints the results as a Markdown table."""

import argparse
import importlib
import tempfile
from pathlib import Path

KEEP_INPUTS = ("batch", "variants", "binary", "protection", "streaming", "size")
SECTIONS = (*KEEP_INPUTS, "frames", "desk", "console", "reconcile", "settling", "cost")

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
parser.add_argument("--scale", type=float, default=1.0, help="of the inputs' sizes; the targets hold for 1")
parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the inputs there, for the next time")
arguments = parser.parse_args()
if unknown := set(arguments.sections) - set(SECTIONS):
    parser.error(f"there is no section {unknown.pop()}")

print("| what | measured | target | met |\n|---|---|---|---|")
for section in arguments.sections or SECTIONS:
    with tempfile.TemporaryDirectory() as temporary:
        folder = arguments.keep / section if arguments.keep and section in KEEP_INPUTS else Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        measure = importlib.import_module(f"benchmarks.{section}").measure
        for what, measured, target, met in measure(folder, arguments.scale):
            verdict = "" if met is None else "yes" if met else "**no**"
            print(f"| {what} | {measured} | {target} | {verdict} |", flush=True)
