"""A program that was written against an earlier release keeps working. scripts/keep_surface.py lists a release."""

from importlib.metadata import version

from scripts.keep_surface import RELEASES, surface


def test_this_release_has_its_list():
    assert (RELEASES / f"{version('rotgauge')}.txt").exists(), "run scripts/keep_surface.py"


def test_nothing_that_a_release_offered_is_gone():
    released = {line for release in RELEASES.glob("*.txt") for line in release.read_text("utf-8").splitlines()}
    assert sorted(released - set(surface())) == []
