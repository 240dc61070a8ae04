"""The request's images are near a limit (`info`), over it, or where the API takes none (warnings).

The limits are the provider's on count and size, `--max-images`, and the count at which this agent dropped images
before. No image is taken in a Chat Completions `tool` message, or by a text-only model. An upstream that refuses a
request for its number of images gives a warning too.

Why it matters: limits count the whole history, so once one is crossed, every later turn is refused or loses an image.

Fix: drop the oldest images first, and scale large ones down. Move a tool's image to a user message after the result.

Not reported: an agent that merely sends more images than it used to.
"""

from collections.abc import Iterator

from rotgauge.checks.detectors.refusals import failure_code
from rotgauge.checks.wording import counted
from rotgauge.model.context import Api, Image, Role
from rotgauge.model.findings import Code, Evidence, Finding, Severity
from rotgauge.model.size import Entry
from rotgauge.model.turn import Turn, placed_images
from rotgauge.settings import Settings

Placed = list[tuple[Entry, Image]]


def check(turn: Turn, settings: Settings) -> Iterator[Finding]:
    if not turn.images.ids:
        return
    images = list(placed_images(turn))
    findings = [*_refused(turn, images), *_count(turn, settings, images), *_size(turn, settings, images)]
    warnings = [finding for finding in findings if finding.severity is Severity.WARNING]
    yield from warnings or findings[:1]


def check_reply(turn: Turn, settings: Settings) -> Iterator[Finding]:
    if turn.reply is None or failure_code(turn) is not Code.IMAGE_LIMIT:
        return
    if all(finding.severity is Severity.INFO for finding in check(turn, settings)):
        yield Finding(
            Code.IMAGE_LIMIT,
            Severity.WARNING,
            f"The upstream refused the request for its number of images. It holds {len(turn.images.ids):,}.",
            "Keep only the newest images, or set --max-images to the upstream's limit and add --remedy cap-images.",
            (Evidence(None, turn.reply.error),),
            "count",
        )


def _finding(subject: str, over: bool, message: str, fix: str, entry: Entry) -> Finding:
    severity = Severity.WARNING if over else Severity.INFO
    return Finding(Code.IMAGE_LIMIT, severity, message, fix, (Evidence(entry.item),), subject)


def _refused(turn: Turn, images: Placed) -> Iterator[Finding]:
    if turn.profile.sees_images is False:
        message = f"The request holds {counted(len(images), 'image')}, but this model takes only text."
        yield _finding("model", True, message, "Use a model that takes images, or send a description.", images[-1][0])
    in_tools = [entry for entry, _ in images if entry.message.role is Role.TOOL]
    if in_tools and turn.context.api is Api.CHAT:
        yield _finding(
            "place",
            True,
            f"Tool messages hold {counted(len(in_tools), 'image')}. Chat Completions refuses or drops an image there.",
            "Keep the result's text in the tool message, and send the image in a user message after it.",
            in_tools[-1],
        )


def _count(turn: Turn, settings: Settings, images: Placed) -> Iterator[Finding]:
    count = len(images)
    limits = [(settings.max_images, "the configured limit"), (turn.profile.image_limits.count, "the provider's limit")]
    if turn.agent_image_limit is not None and count <= turn.agent_image_limit:
        limits.append((turn.agent_image_limit, "the limit that this agent's earlier drops showed"))
    known = [(limit, name) for limit, name in limits if limit is not None]
    if not known:
        return
    limit, name = min(known, key=lambda pair: pair[0])
    over = count > limit
    has_lost = turn.images.shown_limit is not None or turn.images.loss is not None
    if over or (count / limit >= settings.checks.image_limit_near and not has_lost):
        yield _finding(
            "count",
            over,
            f"The request holds {counted(count, 'image')}, and {name} is {limit:,}.",
            f"Past the limit, keep the newest: images[-{limit}:]." if limit else "Send no images.",
            images[-1][0],
        )


def _size(turn: Turn, settings: Settings, images: Placed) -> Iterator[Finding]:
    limits, near = turn.profile.image_limits, settings.checks.image_limit_near
    entry, image = max(images, key=lambda placed: placed[1].size or 0)
    # Where images are a small part of a large request, they are not what to cut.
    request_bytes = turn.request_bytes if 2 * sum(one.size or 0 for _, one in images) > turn.request_bytes else 0
    for subject, what, size, limit, fix in (
        ("bytes", "The largest image", image.size or 0, limits.bytes_each, "Scale it down, or compress it more."),
        ("request", "The request", request_bytes, limits.request_bytes, "Drop the oldest images, or scale them down."),
    ):
        if limit and size / limit >= near:
            message = f"{what} has {size:,} bytes, and the provider's limit is {limit:,}."
            yield _finding(subject, size > limit, message, fix, entry)

    entry, image = max(images, key=lambda placed: _side(placed[1]))
    has = f"An image is {image.width} by {image.height} pixels"
    many, side = limits.many, limits.side_when_many
    if limits.side and _side(image) > limits.side:
        message = f"{has}, and the provider's limit is {limits.side:,} a side."
        yield _finding("side", True, message, f"Scale images down to {limits.side:,} pixels a side.", entry)
    elif many and side and _side(image) > side and len(images) / many >= near:
        message = f"{has}. Over {many} images the provider allows {side:,} a side, and the request holds {len(images)}."
        fix = f"Scale images down to {side:,} pixels a side, or send only the newest {many}."
        yield _finding("side", len(images) > many, message, fix, entry)


def _side(image: Image) -> int:
    return max(image.width or 0, image.height or 0)
