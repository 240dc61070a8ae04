"""Every setting, with its type and default."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from platformdirs import user_data_path
from pydantic import AfterValidator, BeforeValidator, Field, SecretStr

from rotgauge.model.findings import Code, TruncationKind
from rotgauge.model.record import Capture, Remedy
from rotgauge.settings import values
from rotgauge.settings.models import ModelOverride
from rotgauge.settings.mutes import MuteSettings, as_tables
from rotgauge.settings.section import Section
from rotgauge.settings.thresholds import Thresholds
from rotgauge.settings.tools import ToolSettings

S = TypeVar("S", bound=Section)

_WORD = BeforeValidator(values.word)
_WORDS = BeforeValidator(values.words)
_SIZE = BeforeValidator(values.size)
_SECONDS = BeforeValidator(values.seconds)


def log_patterns(table: Any) -> Any:
    """Each kind's regular expressions, given as one or as a list."""
    if not isinstance(table, dict):
        return table
    import regex

    kinds, read = [*TruncationKind, "ignore"], dict[str, list[str]]()
    for name, given in table.items():
        kind = str(name).strip().lower().replace("-", "_")
        if kind not in kinds:
            raise ValueError(f"{name!r} is no kind of truncation. Choose from: {', '.join(kinds)}")
        for text in given if isinstance(given, list | tuple) else [given]:
            if not (isinstance(text, str) and text):
                raise ValueError(f"{kind} needs a regular expression, or a list of them")
            try:
                regex.compile(text)
            except regex.error as error:
                raise ValueError(f"the pattern for {kind} is no regular expression: {error}") from None
            read.setdefault(kind, []).append(text)
    return read


class AgentSettings(Section):
    """The settings that `[agents.NAME]` may override."""

    upstream: Annotated[str, AfterValidator(values.base_url)] | None = Field(default=None, repr=False)
    """The base URL that the agent used before. If it has a path, that replaces the request's leading `/v1`. By default,
    the vendor of each request's API: OpenAI, Anthropic or Google."""
    usable_budget: Annotated[int | float | None, BeforeValidator(values.budget)] = None
    """The context size up to which the model works well: tokens (`60k`) or a share of its nominal limit (`40%`). By
    default, the catalogue's."""
    disable: Annotated[frozenset[Code], _WORDS] = frozenset()
    """The codes of checks to turn off."""
    max_images: int | None = Field(default=None, ge=1)
    """The agent's or provider's limit on images in one request."""
    checks: Thresholds = Thresholds()
    """The thresholds at which checks report a finding."""
    remedy: Annotated[frozenset[Remedy], _WORDS] = frozenset()
    """[Remedies](remedies.md) to turn on."""
    shadow: Annotated[frozenset[Remedy], _WORDS] = frozenset()
    """Remedies that only record what they would have done, even if `remedy` names them too."""
    judge_reads: bool | None = None
    """Lets the [judge](judge.md) compile the rules of prompts and rule files. Default: on with `judge_command`, and
    otherwise off."""
    judge_replies: float = Field(default=0, ge=0, le=1)
    """The share of replies that the judge tests by meaning. It then receives parts of conversations."""
    holdout: float = Field(default=0, ge=0, le=1)
    """The share of conversations that go untreated, to compare the others with: `0.1` or `10%`."""
    reminder: str | None = None
    """The text that `remind` adds. By default, the conversation's own rules."""
    remind_pin: Annotated[tuple[str, ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)] = ()
    """Rules that every reminder gives: each a declared rule's name, some words of a rule, or a whole sentence."""
    remind_when: Annotated[Literal["risk", "always"], _WORD] = "risk"
    """When `remind` acts: once a rule is far back or broken, or on every turn."""
    remind_distance: int = Field(default=4000, ge=0)
    """Under `risk`, `remind` acts when a rule was last stated more than this many tokens back."""
    remind_role: Annotated[Literal["auto", "system", "developer", "merge"], _WORD] = "auto"
    """Where `remind` and `ledger` put their text: `auto` chooses what is safe for the API, model and upstream."""
    signed_edits: Annotated[Literal["skip", "keep"], _WORD] = "skip"
    """For models that sign their history: `skip` edits no message, and `keep` [stores each edit and puts it
    back](remedies.md#models-that-sign-their-history) in every later request."""
    ledger_when: Annotated[Literal["lost", "always"], _WORD] = "lost"
    """When `ledger` acts: it restates what a compaction lost, or everything on every turn."""
    trim_tokens: int = Field(default=2000, ge=200)
    """With `trim`, a tool result of more tokens than this is replaced by an excerpt and a handle."""
    image_batch: int = Field(default=1, ge=1)
    """How many images `cap-images` drops at once, at most `max_images`. More keeps the prompt cache for longer."""
    rules: dict[str, Any] = {}
    """[Declared rules](rules.md#declare-a-rule), by name. An agent's are added to the top level's."""
    rule_files: Annotated[tuple[Path, ...], BeforeValidator(lambda v: [v] if isinstance(v, str | Path) else v)] = ()
    """Rule files in prose, such as `CLAUDE.md`, whose [rules](actions.md) are tested although the traffic lacks them.
    The flag is `--rules`."""
    tools: dict[str, ToolSettings] = {}
    """What the agent's own tools do, by name, so that their commands and files are read."""


class Settings(AgentSettings):
    """All the settings. The constructor reads no variable and no file; `load` does."""

    host: str = Field(default="127.0.0.1", min_length=1)
    """The address to listen on."""
    port: int = Field(default=8417, ge=0, le=65535)
    """The port to listen on; 0 takes a free one."""
    workers: int = Field(default=1, ge=1, le=64)
    """How many processes `serve` runs. They share one port, one store and one `/metrics`."""
    data_dir: Annotated[Path, AfterValidator(values.folder)] = Field(default_factory=lambda: user_data_path("rotgauge"))
    """The folder of the SQLite store. By default, `rotgauge` in the user's own data folder."""
    capture: Annotated[Capture, _WORD] = Capture.EVIDENCE
    """How much text is kept: none, short quotes, or whole bodies. Credentials are masked at every level."""
    store: SecretStr | None = None
    """`sqlite:///PATH` or `postgresql://USER:PASSWORD@HOST/DATABASE`. By default, SQLite in the data folder."""
    retention_age: Annotated[Annotated[float, Field(gt=0)] | None, BeforeValidator(values.age)] = 30 * 86_400
    """How long a conversation is [kept](production.md#retention) after its last turn: `30d`, `12h`, or `off`."""
    retention_size: Annotated[Annotated[int, Field(ge=1024**2)] | None, BeforeValidator(values.size_or_off)] = (
        2 * 1024**3
    )
    """The store's size, above which the longest idle conversations are deleted: `2GB`, or `off`."""
    admin_token: SecretStr | None = None
    """The token that opens the private API beyond loopback. Without one, it is closed there."""
    allow_origins: Annotated[tuple[str, ...], BeforeValidator(values.origins)] = ()
    """The web origins, as `https://chat.example.com`, whose pages may use the relay. Other sites' are refused."""
    log_format: Annotated[Literal["text", "json"], _WORD] = "text"
    """The form of the log on standard error: readable lines, or JSON lines."""
    log_level: Annotated[Literal["info", "warning", "error"], _WORD] = "info"
    """The lowest severity that is logged."""
    max_body_bytes: Annotated[int, Field(gt=0), _SIZE] = 128 * 1024 * 1024
    """The largest request body, also after decompression. A larger one gets status 413."""
    max_inflight_bytes: Annotated[int, Field(gt=0), _SIZE] = 512 * 1024 * 1024
    """The bound on the request bodies that each process [holds at once](production.md#under-load). Past a quarter
    of it on their way upstream, a request waits five seconds and then gets status 503. The rest is for the analysis."""
    peer_wait: Annotated[float, Field(ge=0), _SECONDS] = 1
    """Seconds for which a turn waits for the one before it, if another worker or replica may have that. It waits up to
    a minute more while one of them reports being behind."""
    connect_timeout: Annotated[float, Field(gt=0), _SECONDS] = 30
    """Seconds to wait for a connection to the upstream."""
    read_timeout: Annotated[Annotated[float, Field(gt=0)] | None, _SECONDS] = None
    """Seconds to wait for the upstream's next byte. By default there is no limit."""
    cache_bytes: Annotated[int, Field(ge=0), _SIZE] = 240 * 1024 * 1024
    """The most memory for what was derived from histories, which spares the work on one that is sent again. A coding
    conversation of 100,000 tokens takes about 220 KB, so [raise it](production.md#memory) for over 1,000 at once."""
    max_label_values: int = Field(default=50, ge=1)
    """How many agents, and how many models, get a metric label of their own. The rest are `other`."""
    judge_url: Annotated[str, AfterValidator(values.base_url)] | None = Field(default=None, repr=False)
    """The base URL of an OpenAI-compatible endpoint that serves as the [judge](judge.md), or an Anthropic URL that
    ends in `/messages`. It receives prompt text."""
    judge_command: Annotated[str, AfterValidator(values.command)] | None = Field(default=None, repr=False)
    """A command that serves as the judge, in place of `judge_url`. It reads a prompt on standard input. It is ignored
    in a settings file that was only found in the working folder."""
    judge_model: str | None = Field(default=None, min_length=1)
    """The judge's model. `judge_url` needs it."""
    judge_key: SecretStr | None = None
    """The judge's API key, best given as `ROTGAUGE_JUDGE_KEY`. A client's key is never used."""
    judge_calls: int = Field(default=100, ge=1, le=1_000_000)
    """The most calls to the judge in any hour."""
    judge_timeout: Annotated[float, Field(gt=0), _SECONDS] = 60
    """Seconds to wait for the judge's whole answer. Compiling rules gets five times as long."""
    notify: Annotated[SecretStr, AfterValidator(values.secret_url)] | None = None
    """A webhook to which `serve` [posts each new warning](monitoring.md#post-warnings-to-a-chat), best given as
    `ROTGAUGE_NOTIFY`. It is ignored in a settings file that was only found in the working folder."""
    notify_interval: Annotated[float, Field(gt=0, le=86_400), _SECONDS] = 60
    """The shortest time between two such messages from one process: `60s` or `15m`."""
    public_url: Annotated[str, AfterValidator(values.public_url)] | None = None
    """The proxy's address as a browser reaches it, for the links in those messages. By default, its host and port."""
    ingest_patterns: Annotated[dict[str, list[str]], BeforeValidator(log_patterns)] = {}
    """The regular expressions that [`ingest`](context.md#patterns) tries before its own, by kind of truncation."""
    mute: Annotated[tuple[MuteSettings, ...], BeforeValidator(as_tables)] = ()
    """Findings and rules that are [muted](diagnosis.md#mute-a-finding-or-a-rule)."""
    agents: dict[str, AgentSettings] = {}
    """Overrides for one agent, by its name."""
    models: dict[str, ModelOverride] = {}
    """Overrides of the catalogue, by a glob of model names."""

    @property
    def has_judge(self) -> bool:
        return bool(self.judge_url or self.judge_command)

    @property
    def judge_compiles(self) -> bool:
        """`judge_reads`, with its default."""
        return self.has_judge and (bool(self.judge_command) if self.judge_reads is None else self.judge_reads)

    @property
    def live(self) -> frozenset[Remedy]:
        """The remedies that edit requests."""
        return self.remedy - self.shadow

    def for_agent(self, name: str) -> "Settings":
        """These settings, with that agent's table laid over them."""
        return self._by_agent.get(name, self)

    @cached_property
    def _by_agent(self) -> dict[str, "Settings"]:
        by_agent = {}
        for name, table in self.agents.items():
            # What an agent's own table turns on leaves the shadow that the top level keeps it in.
            by_agent[name] = _overlaid(self.model_copy(update={"shadow": self.shadow - table.remedy}), table)
        return by_agent

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        copy = super().model_copy(update=update, deep=deep)
        # pydantic copies the cache too, and it would hide the update from every agent that has a table.
        vars(copy).pop("_by_agent", None)
        return copy


def _overlaid(base: S, table: Section) -> S:
    update = {}
    for key in table.model_fields_set:
        value = getattr(table, key)
        if isinstance(value, Section):
            value = _overlaid(getattr(base, key), value)
        elif isinstance(value, dict):
            value = getattr(base, key) | value
        update[key] = value
    return base.model_copy(update=update)
