"""The set-up scripts, in a copy of the checkout whose .venv only records what is run in it.

scripts/check-package and CI itself cover a real installation.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def executable(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


class Checkout:
    def __init__(self, folder):
        self.root = folder / "my checkout"
        self.elsewhere = folder / "elsewhere"
        self.elsewhere.mkdir()
        self.bin = self.root / ".venv/bin"
        shutil.copytree(ROOT / "scripts", self.root / "scripts")
        for name in ("pyproject.toml", "requirements.lock"):
            shutil.copy(ROOT / name, self.root)
        executable(self.bin / "python", 'echo "pip chatter: $*"; cat; exit "${PIP_STATUS:-0}"')
        for name in ("rotgauge", "pytest", "pip3"):
            executable(self.bin / name, 'printf "%s\\n" "$(pwd -P)" "$@"; cat; exit "${STATUS:-0}"')

    def run(self, script, *arguments, stdin="", **variables):
        return subprocess.run(
            [self.root / "scripts" / script, *arguments],
            cwd=self.elsewhere,
            env=os.environ | {"PYTHON": sys.executable} | variables,
            input=stdin,
            capture_output=True,
            text=True,
        )


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path.resolve())


def test_run_leaves_the_folder_arguments_input_output_and_status_to_the_command(checkout):
    done = checkout.run("run", "check", "a log.jsonl", "-", stdin="piped", STATUS="1")
    assert done.stdout.splitlines() == [str(checkout.elsewhere), "check", "a log.jsonl", "-", "piped"]
    assert "pip chatter" in done.stderr
    assert done.returncode == 1


def test_run_alone_is_the_demo(checkout):
    assert checkout.run("run").stdout.splitlines()[1:] == ["demo"]


@pytest.mark.parametrize("changed", ["pyproject.toml", "requirements.lock"])
def test_it_installs_again_only_after_a_change(checkout, changed):
    assert checkout.run("run").stderr.endswith(f"--editable {checkout.root}\n")
    assert checkout.run("run").stderr == ""
    assert " pytest" in checkout.run("test").stderr
    assert checkout.run("test").stderr == checkout.run("run").stderr == ""
    with (checkout.root / changed).open("a") as file:
        file.write("# changed\n")
    assert "requirements.lock" in checkout.run("run").stderr
    assert " pytest" in checkout.run("test").stderr


def test_a_failed_installation_runs_nothing_and_is_tried_again(checkout):
    done = checkout.run("run", PIP_STATUS="1")
    assert (done.returncode, done.stdout) == (2, "")
    assert "pip could not install" in done.stderr
    assert "pip chatter" in checkout.run("run").stderr


def test_test_finds_the_tests_from_any_folder(checkout):
    (checkout.elsewhere / "test_mine.py").touch()
    here, tests = str(checkout.elsewhere), str(checkout.root / "tests")
    assert checkout.run("test").stdout.splitlines() == [str(checkout.root)]
    assert checkout.run("test", "-k", "slice").stdout.splitlines() == [here, "-k", "slice", tests]
    assert checkout.run("test", "test_mine.py::test_a").stdout.splitlines() == [here, "test_mine.py::test_a"]


def test_an_old_python_is_named(checkout, tmp_path):
    old = executable(tmp_path / "python3", '[ "$1" = --version ] && echo Python 3.10.13')
    done = checkout.run("run", PYTHON=str(old))
    assert (done.returncode, done.stdout) == (2, "")
    assert f"needs Python 3.11 or later, but {old} is Python 3.10.13" in done.stderr


@pytest.mark.parametrize("module", ["ensurepip", "venv"])
def test_a_missing_venv_module_is_named_with_its_cure(checkout, tmp_path, module):
    shutil.rmtree(checkout.root / ".venv")
    hide = f"import runpy, sys; sys.modules['{module}'] = None; runpy.run_path(sys.argv.pop(), run_name='__main__')"
    python = executable(tmp_path / "python3", f'[ "$1" = -c ] || exec "{sys.executable}" -c "{hide}" "$2"')
    done = checkout.run("run", PYTHON=str(python))
    assert done.returncode == 2
    assert f"has no {module} module" in done.stderr
    assert "-venv" in done.stderr
    assert not (checkout.root / ".venv").exists()


@pytest.mark.parametrize(("corpus", "is_measured"), [("", False), ("/a/corpus", True)])
def test_ci_says_what_it_leaves_out_without_a_corpus(tmp_path, corpus, is_measured):
    root, tools = tmp_path / "clones/rotgauge", tmp_path / "tools"
    shutil.copytree(ROOT / ".ci", root / ".ci")
    for name in ("apt-get", "ruff", "shellcheck", "mypy", "lint-imports", "python"):
        executable(tools / name, "true")
    for name in ("install", "test", "check-package"):
        executable(root / "scripts" / name, "true")
    variables = os.environ | {"PATH": f"{tools}:{os.environ['PATH']}", "CORPUS": corpus}
    output = subprocess.check_output([root / ".ci/run"], env=variables, text=True)
    assert "== scripts/check-package" in output
    assert (f"== python bench/accuracy.py {corpus}" in output) == is_measured
    assert ("Left out: the accuracy figures" in output) != is_measured
