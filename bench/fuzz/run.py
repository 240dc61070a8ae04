"""Fuzzes a parser with atheris, which is not a dependency: `pip install atheris` first.

    python bench/fuzz/run.py {request,reply,stream,rules} [SECONDS]

Each distinct failure is printed with its input, and the run goes on. The exit status is 1 if there was any.
"""

import os
import random
import sys
import tempfile
import time
import traceback
from pathlib import Path

import atheris

sys.path.insert(0, str(Path(__file__).parents[2]))
with atheris.instrument_imports(include=["rotgauge.wire", "rotgauge.rules"], enable_loader_override=False):
    from targets import TARGETS


def main() -> None:
    target = TARGETS[sys.argv[1]]
    seconds = int(sys.argv[2]) if sys.argv[2:] else 60
    failures: set[tuple[str, str, int | None]] = set()
    runs, slowest, started = 0, 0.0, time.monotonic()

    def test(data: bytes) -> None:
        nonlocal runs, slowest
        runs, before = runs + 1, time.process_time()
        try:
            target.check(data)
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            if (failure := (type(error).__name__, frame.filename, frame.lineno)) not in failures:
                failures.add(failure)
                print(f"FAILED {data!r}\n{traceback.format_exc(-4)}", flush=True)
        slowest = max(slowest, time.process_time() - before)
        # libFuzzer ends the process itself, with no chance to report.
        if time.monotonic() - started > seconds:
            print(f"{runs:,} inputs, {len(failures)} distinct failures, the slowest {slowest:.2f} s", flush=True)
            corpus.cleanup()
            os._exit(bool(failures))

    def mutate(data: bytes, limit: int, seed: int) -> bytes:
        """Random bytes seldom keep JSON or a sentence whole, so most changes respect the input's form."""
        chance = random.Random(seed)
        return (chance.random() < 0.7 and target.mutate(data, chance)[:limit]) or atheris.Mutate(data, limit)

    corpus = tempfile.TemporaryDirectory()
    for number, seed in enumerate(target.seeds()):
        Path(corpus.name, str(number)).write_bytes(seed)
    flags = ["-seed=1", "-max_len=6000", "-timeout=60", f"-artifact_prefix={tempfile.gettempdir()}/"]
    atheris.Setup([sys.argv[0], *flags, corpus.name], test, custom_mutator=mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
