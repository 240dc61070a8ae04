"""Measures rotgauge on a folder of public recordings, and fails if a figure misses its target.

    python bench/accuracy.py CORPUS [--only NAME]

Each module in `figures/` has a `measure(corpus)` that yields figures.
"""

import argparse
import importlib
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent


def main() -> int:
    sys.path[0] = str(HERE.parent)
    from bench.corpus import Corpus

    names = sorted(path.stem for path in (HERE / "figures").glob("[a-z]*.py"))
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--only", action="append", choices=names)
    arguments = parser.parse_args()
    if not (arguments.corpus / "runs").is_dir():
        parser.error(f"{arguments.corpus} is not a corpus: it has no runs folder")

    corpus = Corpus(arguments.corpus)
    missed = 0
    for name in arguments.only or names:
        print(name, flush=True)
        for figure in importlib.import_module(f"bench.figures.{name}").measure(corpus):
            missed += not figure.met
            mark = "" if not figure.target else "ok" if figure.met else "MISSED"
            print(f"  {mark:<7}{figure.name:<68}{figure.value:>12}  {figure.target}".rstrip(), flush=True)
    print(f"{missed} missed" if missed else "Every gate is met.")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
