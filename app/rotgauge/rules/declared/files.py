"""Reads the rule files that `--rules` names, for traffic that does not hold them."""

from pathlib import Path

from msgspec import structs

from rotgauge.catalogue.clients import as_rule_file
from rotgauge.model.context import Block, Kind, Message, Role
from rotgauge.model.hashing import digest
from rotgauge.model.rules import Layer, Rule, Rulebook
from rotgauge.model.size import Entry
from rotgauge.rules.actions.book import with_action_rules
from rotgauge.rules.book import stated_in
from rotgauge.text.ansi import strip_ansi


def text_of_file(path: Path) -> str:
    """Raises `ValueError` with the cause."""
    try:
        text = strip_ansi(path.expanduser().read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}.") from None
    except UnicodeError:
        raise ValueError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    if "\0" in text or not text.strip():
        raise ValueError(f"{path} is not UTF-8 text. Save it as UTF-8." if text.strip() else f"{path} is empty.")
    if path.suffix == ".toml":
        raise ValueError(
            f"{path} is TOML, and a rule file is prose. Declared rules go in the file that --config names."
        )
    return text


def rules_in_file(path: Path) -> list[Rule]:
    """Raises `ValueError` with the cause."""
    rules = rulebook_of(as_rule_file(text_of_file(path)), has_tools=True).rules
    return [structs.replace(rule, layer=Layer.DECLARED, item=None, position=0, stated=False) for rule in rules]


def rulebook_of(prompt: str, has_tools: bool) -> Rulebook:
    """The rules of a request that has only this system prompt."""
    entries = [Entry(0, Message(Role.SYSTEM, (Block(Kind.TEXT, prompt),), digest(prompt), len(prompt)), 0, 1, (1,))]
    return with_action_rules(stated_in(entries, has_tools), entries, has_tools)
