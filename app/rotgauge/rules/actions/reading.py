"""Reads a prompt or a rule file for rules about actions, one sentence at a time, with its heading or lead-in."""

import re
from collections.abc import Iterator

from msgspec import Struct, structs

from rotgauge.model.action_rules import ActionRule, ReplyShape
from rotgauge.model.actions import Action
from rotgauge.rules.actions.frames import Found, read_sentence
from rotgauge.rules.actions.literals import Slotted, with_joints
from rotgauge.rules.actions.vocabulary import compiled, data, word
from rotgauge.rules.grammar.lexicon import language_of
from rotgauge.text import markdown, sentences
from rotgauge.text.caching import short_cache
from rotgauge.text.markdown import Block, BlockKind, Section

LONGEST_SENTENCE = 600
MOST_BLOCKS = 2000
_SHELLS = ("", "bash", "sh", "shell", "console", "zsh")
_SURELY_CUED = 5000
_MOST_STEPS = 6
_LONGEST_CONTEXT = 200
_PROGRAM = re.compile(r"^(?:\$ )?([a-z][a-z\d-]+) [a-z-]", re.MULTILINE)
# The patterns below are in the notation of frames.toml.
_BAN_LEAD = (
    r"(?:{opening} |things to |what )*(?:{never}|forbidden|don'?ts|not to do)"
    r"(?: (?P<verb>{run}|{use}|{edit}|{write}|{delete}))?"
    r"(?: (?:{filler}|{files}|{trailing}|{it}|following|patterns))*(?:$| [—–-] |[;,] )"
)
_MOMENT_LEAD = (
    r"(?<!\w)(?P<moment>(?:{before}|{after}) [^,:()]+?)(?:$|,| \()(?!.*\b{condition}\b)"
    r"|^pre-commit (?:gate|checklist|checks|requirements)$"
)
_STEP_TRIMMINGS = r"(?i)^(?:[\w* ]{1,30}:\** (?=`|{run} ))?(?:{opening} )*(?:{run} )?|(?<=`): .*"
_PRONOUN = (
    r"(?i)({never} (?:{filler} )?(?:\w+ or )?(?:{edit}|import|{use})|(?<!\w){run})"
    r"(?: {it}\b|(?=(?: {trailing})*(?:[.;,)*!]| [—–|-] | {before} | {after} |$)))"
)
_SUBJECT = r"(?:[\w ]{1,30}: )?{some_files}(<path|command>)"
_COMMENTED = re.compile(r"^[\s│├└─$]*([^\s#`][^#`\n]{0,99}?) +# +([^\n]+)", re.MULTILINE)
_SHELL_COMMENT = re.compile(r"(?:^|\s)#.*")


class Stated(Struct, frozen=True):
    """A sentence that says something about actions."""

    text: str
    """With its lead-in, if it needs that to be understood."""
    sentence: str
    offset: int
    constraints: tuple[ActionRule | ReplyShape, ...]
    orders: tuple[Action, ...]
    also_replies: bool


def read_text(text: str) -> Iterator[Stated]:
    """The sentences that say something about actions. Only the sections that are not cached are read."""
    if len(text) < _SURELY_CUED and not word("cue").search(text):
        return
    sections = markdown.sections(text)
    own_programs = frozenset().union(*[_programs_in(section) for _, section in sections if "```" in section.text])
    room = MOST_BLOCKS
    for start, section in sections:
        for stated in markdown.PARSED.call(section.size, _read_section, section, own_programs):
            yield structs.replace(stated, offset=start + stated.offset)
        if (room := room - len(section.blocks)) <= 0:
            break


def _programs_in(section: Section) -> list[str]:
    code = (block.text for block in section.blocks if block.kind is BlockKind.CODE and block.info in _SHELLS[1:])
    return [program for own in code for program in _PROGRAM.findall(own)]


def _read_section(section: Section, own_programs: frozenset[str]) -> tuple[Stated, ...]:
    return tuple(_read_blocks(section.blocks[:MOST_BLOCKS], own_programs))


def _read_blocks(blocks: tuple[Block, ...], own_programs: frozenset[str]) -> Iterator[Stated]:
    for block in blocks:
        lead = _last_sentence(block.lead) or "".join(block.headings[-1:])
        if block.kind is BlockKind.HEADING:
            continue
        for sentence, options in _wordings(block, lead):
            about = " ".join(
                own[:_LONGEST_CONTEXT] for own in (*block.headings[-1:], lead, block.text.partition(sentence)[0])
            )
            for shown, wording in options:
                found = read_sentence(wording, about, own_programs) if len(wording) <= LONGEST_SENTENCE else Found()
                if found.constraints or (found.orders and shown == sentence):
                    constraints = tuple(dict.fromkeys(found.constraints))
                    yield Stated(shown, sentence, block.offset, constraints, tuple(found.orders), found.also_replies)
                    break


def _wordings(block: Block, lead: str) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    """Each sentence, with the ways to read it in order: the text to quote, and the wording for the frames."""
    frame = _lead_frame(lead)
    if block.kind is BlockKind.CODE:
        if frame and (commands := _commands(block)):
            yield commands, [(f"{_plain(lead)}: {commands}", frame.replace("{}", commands))]
        # A line with a comment is read as "`make lint` - run before committing".
        for line in _COMMENTED.finditer(block.text) if block.info in _SHELLS else ():
            sentence = f"`{line[1]}` - {line[2]}"
            yield from _wordings(structs.replace(block, kind=BlockKind.PARAGRAPH, text=sentence), "")
        return
    if not (frame or word("cue").search(block.text)):
        return
    is_limited = _is_limit(lead, frame)
    subject = introduction = ""
    naming: list[str] = []  # the sentences with a literal, which are read for a subject only if a pronoun follows
    for number, sentence in enumerate(sentences.split(block.text)):
        naming += [sentence] if "`" in sentence else []
        pronoun = compiled(_PRONOUN, language_of(sentence.lower())).search(sentence) if subject or naming else None
        while pronoun and naming:
            if own := _subject(earlier := naming.pop()):
                subject, introduction, naming = own, earlier, []
        pronoun = pronoun if subject else None
        wording = sentence.replace(pronoun[0], f"{pronoun[1]} {subject}") if pronoun else sentence
        shown = f"{introduction} {sentence}" if pronoun and introduction != sentence else sentence
        options = [(shown, wording)] if not is_limited and word("cue").search(sentence) else []
        if frame and not number and block.kind is BlockKind.ITEM:
            is_ban = bool(word("never").match(frame))
            led = (f"{_plain(lead)}: {sentence}", frame.replace("{}", sentence if is_ban else _step(sentence)))
            # Under "Never:", "Use `pip`" is no order to use it.
            options = [led, *(own for own in options if not is_ban or word("never").search(sentence))]
        yield sentence, options


def _is_limit(lead: str, frame: str | None) -> bool:
    """Whether the lead-in is an example's, or a condition that no frame can read, as "When releasing:" is."""
    plain = _plain(lead)
    if word("condition").match(plain):
        return not (frame and read_sentence(frame.replace("{}", "`make all`")).constraints)
    return bool(word("example").fullmatch(plain))


@short_cache(256)
def _lead_frame(lead: str) -> str | None:
    """What a heading or lead-in makes of the items under it, as a sentence with `{}` for the item."""
    plain = _plain(lead)
    if not word("cue").search(plain):
        return None
    language = language_of(plain.lower())
    if ban := compiled(_BAN_LEAD, language).match(plain.lower()):
        return f"{data('words')['spelled'][language]['never']} {ban['verb'] or ''} {{}}"
    if moment := compiled(_MOMENT_LEAD, language).search(plain.lower()):
        said = plain[slice(*moment.span("moment"))] if moment["moment"] else "before committing"
        return f"{said}, {data('words')['spelled'][language]['run']} {{}}"
    return None


def _step(sentence: str) -> str:
    """An item without its label, its verb "run" and its gloss: `make lint` of "Lint: run `make lint` - it is quick"."""
    return compiled(_STEP_TRIMMINGS, language_of(sentence.lower())).sub("", sentence)


def _commands(block: Block) -> str:
    """A short shell block, as a list of literals. A longer one is a reference, and not a list of steps."""
    lines = [own for line in block.text.split("\n") if (own := _SHELL_COMMENT.sub("", line).strip().removeprefix("$ "))]
    has_choices = re.search(r"(?i)#.*\b(?:or|if|optional\w*|alternativ\w+|only)\b", block.text)
    is_steps = block.info in _SHELLS and len(lines) <= _MOST_STEPS and not has_choices
    return ", ".join(f"`{line}`" for line in lines) if is_steps else ""


def _subject(sentence: str) -> str:
    """The path or command that the sentence begins with, for a later "do not edit it" or "run before committing"."""
    slotted, language = Slotted(sentence[:LONGEST_SENTENCE]), language_of(sentence.lower())
    found = compiled(_SUBJECT, language).match(with_joints(slotted.text, language))
    return ", ".join(f"`{own.text}`" for own in slotted.literals(found[1])) if found else ""


def _last_sentence(text: str) -> str:
    return "".join(sentences.split(text)[-1:])


def _plain(lead: str) -> str:
    return re.sub(r"^(?:\W*[A-Za-z]{3,12}\**: )?[^\w`]*|\*\*|[\s:*]+$", "", lead)
