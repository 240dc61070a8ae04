"""A judge command that answers from files: `python bench/judge_replay.py DIR`, with the prompt on standard input.

It prints DIR/answers/HASH.json, or `{}` if there is none. Either way it leaves the prompt in DIR/asked/HASH.txt.
"""

import hashlib
import sys
from pathlib import Path

folder, prompt = Path(sys.argv[1]), sys.stdin.buffer.read()
name = hashlib.sha256(prompt).hexdigest()[:16]
(folder / "asked" / f"{name}.txt").write_bytes(prompt)
answer = folder / "answers" / f"{name}.json"
sys.stdout.buffer.write(answer.read_bytes() if answer.exists() else b"{}")
