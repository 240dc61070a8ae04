"""Reads what a reply does: its tool calls, and the commands and files behind them. Nothing is ever run.

Wrappers such as `sudo`, `env`, `timeout` and `xargs` are taken off a command's front. A move is no deletion for a rule
that covers the new path too. A changed line counts as added, and one that only moved or was indented does not.

| `op` | Comes from |
| --- | --- |
| `run` | each simple command of a chain, pipe, subshell, loop, `sh -c` or `find -exec` |
| `read` | file tools, `<`, `cat`, `head`, `sed` and the like |
| `create` | file tools, patches, `>`, `tee`, `touch`, the target of `cp` and `mv` |
| `edit` | file tools, patches, `>>`, `tee -a`, `sed -i`, `perl -i` |
| `delete` | file tools, patches, `rm`, `git rm`, `find -delete`, the source of `mv` |
"""

from rotgauge.actions.reader import ActionReader
from rotgauge.actions.shell import parse_command

__all__ = ["ActionReader", "parse_command"]
