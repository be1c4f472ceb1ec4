"""uv run --group peers python -m tests.benchmarks SUITE [PART...] [--data FOLDER]"""

import argparse
import importlib
from pathlib import Path

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument(
    "suite",
    choices=[
        "search",
        "finding",
        "counting",
        "proofreading",
        "outlines",
        "semantic",
        "learning",
        "scale",
        "features",
        "photographs",
        "labels",
        "window",
    ],
)
parser.add_argument("parts", nargs="*", help="functions of the suite to run; all by default")
parser.add_argument("--data", type=Path, default=Path("../shared/data"))
arguments = parser.parse_args()
importlib.import_module(f"tests.benchmarks.{arguments.suite}").run(arguments.data.resolve(), arguments.parts)
