import re
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
LINES = [line for line in (ROOT / "requirements.lock").read_text().splitlines() if not line.startswith("#")]


def test_the_lock_holds_exact_versions_and_no_address():
    assert LINES
    for line in LINES:
        requirement = Requirement(line)
        assert requirement.url is None
        assert [specifier.operator for specifier in requirement.specifier] == ["=="], line


def test_every_dependency_is_locked_at_a_version_that_it_allows():
    """pip takes the lock as constraints, so it would install a missing name at any version, and say nothing."""
    locked = {}
    for pin in map(Requirement, LINES):
        locked.setdefault(canonicalize_name(pin.name), []).extend(specifier.version for specifier in pin.specifier)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    lists = [
        project["build-system"]["requires"],
        project["project"]["dependencies"],
        *project["project"].get("optional-dependencies", {}).values(),
        *project["dependency-groups"].values(),
    ]
    wanted = [Requirement(line) for lines in lists for line in lines]
    unmet = [str(w) for w in wanted if not any(w.specifier.filter(locked.get(canonicalize_name(w.name), [])))]
    assert not unmet, "run scripts/lock"


def test_what_runs_in_the_image_imports_nothing_that_only_tests_install():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    shipped = project["project"]["dependencies"] + project["project"]["optional-dependencies"]["postgres"]
    extra = {Requirement(line).name for lines in project["dependency-groups"].values() for line in lines}
    extra -= {Requirement(line).name for line in shipped}
    # The fixture is loaded only by pytest.
    files = [file for file in (ROOT / "app").rglob("*.py") if file.parent.name != "testing"]
    source = "\n".join(file.read_text() for file in [*files, ROOT / "deploy/try_image.py"])
    owners = packages_distributions()
    imported = set(re.findall(r"^ *(?:from|import) (\w+)", source, re.MULTILINE))
    assert not {canonicalize_name(owner) for name in imported for owner in owners.get(name, ())} & extra
