"""Install rotgauge and some dependency groups into .venv, at the locked versions.

Started by scripts/install, which finds the interpreter. Nothing is installed yet, so this uses the standard library.
"""

import fcntl
import hashlib
import json
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parent.parent
PROJECT = ROOT / "pyproject.toml"
LOCK = ROOT / "requirements.lock"
VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"
STAMP = VENV / "installed.json"


def fail(message: str) -> NoReturn:
    print(f"error: {message}", file=sys.stderr)
    sys.exit(2)


def succeeds(*command: str | Path, quiet: bool = False) -> bool:
    return subprocess.run(command, check=False, stdout=subprocess.DEVNULL if quiet else None).returncode == 0


def read_stamp() -> dict[str, str]:
    """Where .venv was made, and for each part of it, the digest of the files that it was installed from."""
    try:
        return dict(json.loads(STAMP.read_text()))
    except (OSError, ValueError):
        return {}


def create_venv() -> None:
    # Debian and Ubuntu ship these two modules in a package of their own.
    try:
        import ensurepip  # noqa: F401
        import venv
    except ImportError as error:
        version = f"{sys.version_info.major}.{sys.version_info.minor}"
        fail(
            f"{sys.executable} has no {error.name} module, so it cannot make a virtual environment.\n"
            f"On Debian or Ubuntu: sudo apt-get install python{version}-venv"
        )
    try:
        venv.create(VENV, clear=True, symlinks=True)
    except OSError as error:
        fail(f"cannot make {VENV}: {error}")


def pip_install(*arguments: str | Path) -> None:
    # A new environment has no pip yet, and one made by uv never has.
    if not (VENV / "bin" / "pip3").exists() and not succeeds(PYTHON, "-Im", "ensurepip", "--default-pip", quiet=True):
        fail(f"cannot install pip into {VENV}. Delete that folder and try again.")
    options = ("--quiet", "--disable-pip-version-check", "--no-input", "--constraint", LOCK)
    if not succeeds(PYTHON, "-Im", "pip", "install", *options, *arguments):
        fail(f"pip could not install into {VENV}; its reason is above. Running this again carries on.")


def install(groups: list[str]) -> None:
    project = tomllib.loads(PROJECT.read_text(encoding="utf-8"))
    known = project["dependency-groups"]
    if unknown := set(groups) - set(known):
        fail(f"no dependency group is named {min(unknown)!r}. There are: {', '.join(known)}.")

    stamp = read_stamp()
    # An environment holds absolute paths, so it does not survive a move of the checkout or of its interpreter.
    if not PYTHON.exists() or stamp.get("root", str(ROOT)) != str(ROOT):
        create_venv()
        stamp = {}

    digest = hashlib.sha256(PROJECT.read_bytes() + LOCK.read_bytes()).hexdigest()
    parts = ["rotgauge", *groups]
    if all(stamp.get(part) == digest for part in parts) and (VENV / "bin" / "rotgauge").exists():
        return

    print(f"Installing {', '.join(parts)} into {VENV} ...", file=sys.stderr, flush=True)
    # An isolated build would ignore the lock. `editables` is what the build backend asks for on top.
    pip_install(*project["build-system"]["requires"], "editables")
    pip_install("--no-build-isolation", "--editable", ROOT, *(name for group in groups for name in known[group]))
    STAMP.write_text(json.dumps(stamp | dict.fromkeys(parts, digest) | {"root": str(ROOT)}))


if __name__ == "__main__":
    with PROJECT.open("rb") as guard:
        # Two first runs at once, as in `scripts/run check a | scripts/run check -`, take turns.
        fcntl.flock(guard, fcntl.LOCK_EX)
        try:
            install(sys.argv[1:])
        except KeyboardInterrupt:
            sys.exit(130)
