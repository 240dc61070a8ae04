"""The flags that commands share. Their values stay text here, and are validated with the other settings."""

import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import SplitResult, unquote, urlsplit

import typer

from rotgauge.cli.exits import fail

if TYPE_CHECKING:
    from rotgauge.settings import Settings


def flag(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False)


Config = Annotated[Path | None, flag("FILE", "The settings file. Default: rotgauge.toml, if there is one.")]
Upstream = Annotated[
    str | None, flag("URL", "The base URL that the agent used before. Default: the vendor of each request's API.")
]
DataDir = Annotated[Path | None, flag("FOLDER", "The store's folder. Default: in your own data folder.")]
Store = Annotated[
    str | None, flag("URL", "sqlite:///PATH or postgresql://USER:PASSWORD@HOST/DATABASE. Default: in the data folder.")
]
Host = Annotated[str | None, flag("ADDRESS", "The address to listen on. Default: 127.0.0.1.")]
Port = Annotated[str | None, flag("N", "The port to listen on; 0 takes a free one. Default: 8417.")]
AdminToken = Annotated[str | None, flag("TEXT", "Opens the private API beyond loopback.")]
UsableBudget = Annotated[
    str | None, flag("N", "The context size up to which the model works well: 60000, 60k, or 40% of its limit.")
]
Disable = Annotated[list[str] | None, flag("CODE", "Turn a check off. Repeatable.")]
RuleFiles = Annotated[
    list[Path] | None, flag("FILE", "Also test the rules of this file, such as CLAUDE.md. Repeatable.", "--rules")
]
MaxImages = Annotated[str | None, flag("N", "The agent's or provider's limit on images.")]
Capture = Annotated[
    str | None, flag("LEVEL", "The text to keep: metrics (none), evidence (short quotes; the default) or full.")
]
JudgeUrl = Annotated[
    str | None,
    flag("URL", "A judge at an OpenAI-compatible or Anthropic endpoint. It gets prompt text. Key: ROTGAUGE_JUDGE_KEY."),
]
JudgeCommand = Annotated[
    str | None, flag("CMD", "A judge that reads its prompt on standard input, such as llm. It gets prompt text.")
]
JudgeReads = Annotated[
    bool | None,
    typer.Option(
        "--judge-reads/--no-judge-reads",
        help="Let the judge compile rules. Default: on with --judge-command.",
        show_default=False,
    ),
]
JudgeReplies = Annotated[
    str | None, flag("SHARE", "Let the judge test this share of replies by meaning: 0.1 or 10%. Default: 0.")
]
AnswersDir = Annotated[Path | None, flag("FOLDER", "Keep the judge's answers in the store there. Default: nowhere.")]
JudgeModel = Annotated[str | None, flag("NAME", "The judge's model.")]
JudgeCalls = Annotated[str | None, flag("N", "The most calls to the judge in any hour. Default: 100.")]


def settings_from(
    config: Path | None, only: Collection[str] | None = None, *, relays: bool = False, **flags: object
) -> "Settings":
    """Loads the settings, or exits with the faults. `relays` also validates remedies, for a command that proxies."""
    from rotgauge.settings import SettingsError

    try:
        return loaded(config, only, flags, relays=relays)
    except SettingsError as error:
        fail(str(error))


def loaded(
    config: Path | None, only: Collection[str] | None, flags: Mapping[str, object], *, relays: bool = True
) -> "Settings":
    from rotgauge.settings import faults_in_remedies, load

    def vet(settings: "Settings") -> Iterator[tuple[tuple[str, ...], str]]:
        yield from _faults_in_rules(settings)
        if relays:
            yield from faults_in_remedies(settings)

    return load(flags, config, only=only, vet=vet)


def _faults_in_rules(settings: "Settings") -> Iterator[tuple[tuple[str, ...], str]]:
    if any(own.rules or own.rule_files for own in (settings, *settings.agents.values())):
        from rotgauge.rules import faults_in

        yield from faults_in(settings)


# People paste the base URL that their agent uses.
_BASE_URL = re.compile(r"(?P<root>.*?)(?:/agents/(?P<agent>[^/]+))?(?:/v1|/rotgauge/api/truncations)?/*", re.DOTALL)


def proxy_address(text: str) -> tuple[SplitResult, str]:
    """The proxy's root, and the agent that the URL names."""
    from rotgauge.settings.values import base_url

    try:
        url = urlsplit(base_url(text))
    except ValueError:
        fail("flag --proxy: expected an http:// or https:// URL, as http://127.0.0.1:8417.")
    parts = _BASE_URL.fullmatch(url.path)
    assert parts  # each of its parts is optional
    return url._replace(path=parts["root"]), unquote(parts["agent"] or "")
