"""Compares two selections of stored conversations, for the API, the page and `rotgauge compare`."""

from collections.abc import Sequence

from rotgauge.diagnosis.compare import Selection, SelectionError, SideBySide, compare
from rotgauge.store import Store, Version


def compare_stored(store: Store, before: str | None, after: str | None, agent: str | None) -> SideBySide:
    """With neither side given, compares the latest change of prompt. Raises `SelectionError`."""
    if not (before or after):
        changes = prompt_changes(store.versions(agent))
        if not changes:
            whose = f"The agent {agent[:100]!r} does not have" if agent else "No agent has"
            raise SelectionError(f"{whose} two prompt versions yet. Name two sides, as model=NAME or since=DATE.")
        new, old = next(iter(changes.items()))
        before, after, agent = old.prompt_version, new.prompt_version, new.agent
    if not (before and after):
        raise SelectionError("Give both sides, before and after, or neither for the latest change of prompt.")
    first, second = Selection.parse(before, agent), Selection.parse(after, agent)
    return compare(store.segments(first), store.segments(second), (before, after))


def prompt_changes(versions: Sequence[Version]) -> dict[Version, Version]:
    """Each version, newest first, with the one that its agent had before."""
    latest: dict[str, Version] = {}
    changes = {}
    for version in reversed(versions):
        if version.agent in latest:
            changes[version] = latest[version.agent]
        latest[version.agent] = version
    return dict(reversed(changes.items()))
