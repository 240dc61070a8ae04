"""The flags of every command that runs the proxy, declared once."""

import inspect
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated, Any, get_args

from rotgauge.cli import options
from rotgauge.cli.options import flag

if TYPE_CHECKING:
    from rotgauge.settings import Settings

Command = Callable[..., None]


@dataclass(frozen=True, kw_only=True, repr=False)
class ProxyFlags:
    """The flags that `serve` and `run` share."""

    upstream: options.Upstream = None
    host: options.Host = None
    port: options.Port = None
    rule_files: options.RuleFiles = None
    usable_budget: options.UsableBudget = None
    disable: options.Disable = None
    max_images: options.MaxImages = None
    remedy: Annotated[
        list[str] | None,
        flag("NAME", "Turn on remind, trim, mark-failures, enforce-format, ledger or cap-images. Repeatable."),
    ] = None
    shadow: Annotated[list[str] | None, flag("NAME", "Only record what this remedy would do. Repeatable.")] = None
    holdout: Annotated[str | None, flag("SHARE", "Leave this share of conversations untreated: 0.1 or 10%.")] = None
    reminder: Annotated[str | None, flag("TEXT", "What remind says. Default: the conversation's own rules.")] = None
    remind_when: Annotated[str | None, flag("WHEN", "When remind acts: risk (the default) or always.")] = None
    remind_distance: Annotated[str | None, flag("N", "Remind once a rule is this many tokens back. Default: 4000.")] = (
        None
    )
    remind_pin: Annotated[
        list[str] | None, flag("RULE", "Give this rule in every reminder: its name, or some of its words. Repeatable.")
    ] = None
    signed_edits: Annotated[
        str | None, flag("HOW", "skip (the default), or keep to let remedies act on models that sign their history.")
    ] = None
    ledger_when: Annotated[str | None, flag("WHEN", "What ledger restates: lost (the default) or always.")] = None
    trim_tokens: Annotated[str | None, flag("N", "The largest tool result that trim leaves. Default: 2000.")] = None
    image_batch: Annotated[str | None, flag("N", "How many images cap-images drops at once. Default: 1.")] = None
    capture: options.Capture = None
    data_dir: options.DataDir = None
    store: options.Store = None
    retention_age: Annotated[str | None, flag("TIME", "How long to keep conversations, or off. Default: 30d.")] = None
    retention_size: Annotated[str | None, flag("SIZE", "The store's largest size, or off. Default: 2GB.")] = None
    admin_token: options.AdminToken = None
    allow_origins: Annotated[
        list[str] | None, flag("ORIGIN", "Let this site's pages use the relay. Repeatable.", "--allow-origin")
    ] = None
    log_format: Annotated[str | None, flag("FORMAT", "text (the default) or json.")] = None
    log_level: Annotated[str | None, flag("LEVEL", "info (the default), warning or error.")] = None
    max_body_bytes: Annotated[str | None, flag("SIZE", "The largest request body. Default: 128MB.")] = None
    judge_url: options.JudgeUrl = None
    judge_model: options.JudgeModel = None
    judge_calls: options.JudgeCalls = None
    judge_command: options.JudgeCommand = None
    judge_reads: options.JudgeReads = None
    judge_replies: options.JudgeReplies = None
    config: options.Config = None

    def settings(self, **more: Any) -> "Settings":
        return options.settings_from(relays=True, **asdict(self), **more)


def takes_proxy_flags(**helps: str) -> Callable[[Command], Command]:
    """Expands a command's `flags` parameter into one Typer option for each field. `helps` overrides help texts."""

    def reworded(parameter: inspect.Parameter) -> inspect.Parameter:
        if parameter.name not in helps:
            return parameter
        kind, option = get_args(parameter.annotation)
        return parameter.replace(annotation=Annotated[kind, flag(option.metavar, helps[parameter.name])])

    def decorate(command: Command) -> Command:
        own = [parameter for name, parameter in inspect.signature(command).parameters.items() if name != "flags"]
        shared = [reworded(parameter) for parameter in inspect.signature(ProxyFlags).parameters.values()]

        def spread(**given: Any) -> None:
            flags = ProxyFlags(**{parameter.name: given.pop(parameter.name) for parameter in shared})
            command(flags=flags, **given)

        spread.__name__, spread.__doc__ = command.__name__, command.__doc__
        spread.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *shared)}
        vars(spread)["__signature__"] = inspect.Signature([*own, *shared])
        return spread

    return decorate
