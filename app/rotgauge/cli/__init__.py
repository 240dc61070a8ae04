"""The command line. A command imports what it needs only when it runs, so that `--help` is quick."""

from rotgauge.cli.application import main

__all__ = ["main"]
