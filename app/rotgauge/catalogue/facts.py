"""Looks up a model's limits and traits in `data/windows.csv` and `data/families.toml`."""

import csv
import re
import tomllib
from fnmatch import translate
from functools import cache
from importlib.resources import files
from typing import Any

from msgspec import Struct

from rotgauge.catalogue.names import canonical

Facts = dict[str, Any]
"""Keyed like a `[models."GLOB"]` table."""

_RELEASE = re.compile(r"(-\d\d)?-\d{4}$")
_OTHER_VERSION_OR_SIZE = re.compile(r"\d\d?$|\d+[a-z]")
# How Bedrock and Google Cloud name Claude. Both take images of half the size that Anthropic does.
_CLOUD_NAME = re.compile(r"anthropic\.claude|@20\d{6}|bedrock|vertex|publishers/", re.IGNORECASE)
_VERSIONED = re.compile(r"(?P<line>[a-z-]+?)-?(?P<major>\d\d?)(?:-(?P<minor>\d\d?))?(?P<variant>(?:-.*)?)")
_VISION_WORDS = frozenset({"vision", "vl", "omni", "multimodal"})


class _Data(Struct, frozen=True):
    stems: frozenset[str]
    windows: dict[str, Facts]
    rereleased: frozenset[str]
    """Names whose releases are listed one by one, so that another release may differ from all of them."""
    families: tuple[tuple[re.Pattern[str], Facts], ...]


def _read(name: str) -> str:
    return (files("rotgauge.catalogue") / "data" / name).read_text(encoding="utf-8")


@cache
def _data() -> _Data:
    rows = list(csv.DictReader(_read("windows.csv").splitlines()))
    stems = frozenset(canonical(row["model"], ()).partition("-")[0] for row in rows) - {"claude"}
    windows = {
        canonical(row["model"], stems): {
            "maker": row["maker"],
            "nominal": int(row["input"] or row["context"]),
            "sees_images": row["images"] == "yes" if row["images"] else None,
        }
        for row in rows
    }
    rereleased = frozenset(_RELEASE.sub("", name) for name in windows if _RELEASE.search(name))
    for name in sorted(windows, reverse=True):  # a name without its release means the newest
        windows.setdefault(_RELEASE.sub("", name), windows[name])
    families = tuple(
        (re.compile("|".join(map(translate, family.pop("names")))), family)
        for family in tomllib.loads(_read("families.toml"))["family"]
    )
    return _Data(stems, windows, rereleased, families)


def spelling(model: str) -> str:
    """The name under which the data files know a model."""
    return canonical(model, _data().stems)


def facts_about(model: str) -> Facts:
    name = spelling(model)
    facts = _window(name)
    if "nominal" not in facts:
        facts |= _inherited(name)
    for names, family in _data().families:
        if names.match(name):
            facts |= family
    if "[1m]" in model.lower():  # how Claude Code and its gateways ask for the long window
        facts["nominal"] = 1_000_000
    if name.startswith("claude") and _CLOUD_NAME.search(model):
        facts["max_image_bytes"] //= 2
    return facts


def _window(name: str) -> Facts:
    """The `windows.csv` row of the model, or of the model that it is a variant of. `gpt-4.5` is not a `gpt-4`."""
    words = name.split("-")
    for length in range(len(words), 0, -1):
        base, rest = "-".join(words[:length]), words[length:]
        row = _data().windows.get(base)
        if row is None:
            continue
        if not rest:
            return dict(row)
        if _OTHER_VERSION_OR_SIZE.match(rest[0]) or (rest[0].isdigit() and base in _data().rereleased):
            return {"maker": row["maker"]}
        # A variant of a text-only model may see images without saying so in its name.
        return row | {"sees_images": row["sees_images"] or bool(_VISION_WORDS.intersection(rest)) or None}
    return {}


def _inherited(name: str) -> Facts:
    """The maker and window of the nearest older model: the same variant if there is one, and else the smallest."""
    own = _VERSIONED.fullmatch(name)
    if own is None:
        return {}
    has_size = any(map(str.isdigit, own["variant"]))  # an open model's window depends on its size
    older = [
        (other["line"] == own["line"], other["variant"] == own["variant"], _version(other), -row["nominal"], listed)
        for listed, row in _data().windows.items()
        if (other := _VERSIONED.fullmatch(listed))
        and (other["line"] == own["line"] or (listed.startswith("claude") and name.startswith("claude")))
        and _version(other) <= _version(own)
        and (other["variant"] == own["variant"] or not has_size)
    ]
    row = _data().windows[max(older)[-1]] if older else {}
    return {key: row[key] for key in ("maker", "nominal") if key in row}


def _version(name: re.Match[str]) -> tuple[int, int]:
    return int(name["major"]), int(name["minor"] or 0)
