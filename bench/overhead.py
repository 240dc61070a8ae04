"""Measures what rotgauge costs beside other relays, in one run, and fails if a figure misses its target.

    python bench/overhead.py CORPUS --litellm VENV --headroom VENV
    python bench/overhead.py CORPUS --only small --only turn --only stream --against bare
    python bench/overhead.py CORPUS --only endurance --turns 200000

It needs Linux, and all its traffic stays on 127.0.0.1. `remedies` is rotgauge with every remedy on. CPU is that of the
whole process until it is idle again, so it includes the analysis and the store. A row fails if rotgauge shed a turn,
except `overload` and `uploads`, which make it shed.
"""

import argparse
import os
import signal
import sys
from contextlib import AsyncExitStack
from importlib import import_module
from pathlib import Path

ROWS = {
    **dict.fromkeys(("small", "turn", "stream", "latency", "throughput", "start"), "bench.speed.costs"),
    **dict.fromkeys(("scaling", "giant", "streams", "endurance"), "bench.speed.loads"),
    **dict.fromkeys(("fleet", "overflow", "remedies", "growth"), "bench.speed.fleets"),
    "logs": "bench.speed.logs",
    **{row: f"bench.pressure.{row}" for row in ("overload", "agreement", "uploads")},
}
"""Each row is the function of that name in its module."""


async def measure(arguments: argparse.Namespace) -> int:
    import aiohttp

    from bench.corpus import Corpus
    from bench.speed import launches
    from bench.speed.servers import MeasurementError
    from bench.speed.stage import Testbed
    from bench.speed.traffic import Texts, Traffic

    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}, Python {sys.version.split()[0]}")
    programs = {}
    for name in ("rotgauge", *(arguments.against or launches.OTHERS)):
        if program := launches.program(name, {"litellm": arguments.litellm, "headroom": arguments.headroom}):
            programs[name] = program
        else:
            print(f"{name} is not measured: " + ("it is not installed" if name == "nginx" else f"see --{name}"))

    missed = 0
    async with AsyncExitStack() as stack:
        testbed = Testbed(Traffic(Texts(Corpus(arguments.corpus))), programs, arguments.scale, arguments.turns, stack)
        await testbed.open(arguments.corpus)
        for row in arguments.only or [row for row in ROWS if row != "endurance"]:
            print(row)
            try:
                async for figure in getattr(import_module(ROWS[row]), row)(testbed):
                    missed += not figure.met
                    mark = "" if not figure.target else "met" if figure.met else "MISSED"
                    print(f"  {mark:<7}{figure.name:<60}{figure.value:>12}  {figure.target}".rstrip())
            except (MeasurementError, aiohttp.ClientError, TimeoutError) as error:
                missed += 1
                print(f"  MISSED the row failed: {str(error) or type(error).__name__}")
                await testbed.direct.pace(0, 0.001)
    print(f"{missed} missed" if missed else "Every target that was measured is met.")
    return 1 if missed else 0


def main() -> int:
    sys.path[0] = str(Path(__file__).resolve().parents[1])
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    if sys.platform != "linux":
        parser.error("this needs Linux, for its account of CPU and memory")
    import resource

    import uvloop

    from bench.speed.launches import OTHERS

    parser.add_argument("corpus", type=Path)
    parser.add_argument("--only", action="append", choices=ROWS, help="repeatable; by default all but endurance")
    parser.add_argument("--against", action="append", choices=OTHERS, help="repeatable; by default all")
    parser.add_argument("--litellm", type=Path, metavar="VENV", help="an environment with litellm[proxy]")
    parser.add_argument("--headroom", type=Path, metavar="VENV", help="an environment with headroom-ai[proxy]")
    parser.add_argument("--turns", type=int, default=200_000, help="for endurance, ten to a conversation")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the other rows' counts of requests")
    arguments = parser.parse_args()
    if not (arguments.corpus / "runs").is_dir():
        parser.error(f"{arguments.corpus} is not a corpus: it has no runs folder")
    if arguments.turns < 500 or not 0 < arguments.scale <= 4:
        parser.error("--turns must be at least 500, and --scale above 0 and at most 4")

    # Each stream takes a descriptor here and one in the upstream.
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    sys.stdout.reconfigure(line_buffering=True)
    # The servers have process groups of their own, so only an orderly end stops them.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    return uvloop.run(measure(arguments))


if __name__ == "__main__":
    sys.exit(main())
