"""Cuts a sentence into its directives, and says of each how strongly it binds, for how long, and what it is about."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from rotgauge.rules.grammar.clause import Clause, Force, Scope
from rotgauge.rules.grammar.force import (
    has_condition_after_aside,
    is_hedged,
    is_standing,
    opens_with_exception,
    states_a_case,
)
from rotgauge.rules.grammar.heads import Head, head_at
from rotgauge.rules.grammar.lexicon import pattern
from rotgauge.rules.grammar.rewrites import direct
from rotgauge.rules.grammar.scope import (
    Frame,
    frame_in,
    frame_of,
    is_narrowed,
    is_topical,
    phrase_at,
    scope_named,
    scope_of,
)
from rotgauge.rules.grammar.segments import Sentence
from rotgauge.rules.grammar.statements import defines
from rotgauge.rules.grammar.tokens import Token, any_has, first_with, tokenise

_LONGEST_LABEL = 5
_ENDS_MAIN = ("subordinator", "condition", "concession", "material.example")
_MAY_CUT = frozenset({*_ENDS_MAIN, "colon", "conjunction"})
_AFTER_TASK = ("verb.reply", "verb.give", "verb.tell", "verb.shape", "verb.cap", "negation.verbal")
_MODELS = pattern("the_models")
_BREAKS = frozenset({"comma", "pause", "colon"})
_PAUSES = frozenset({"mark", "consequence"})


def parse(sentence: Sentence, tokenised: tuple[str, tuple[Token, ...]] | None = None) -> list[Clause]:
    """The sentence's orders. A statement or a question has none."""
    language, tokens = tokenised or tokenise(sentence.text)
    if len(tokens) > 2 and tokens[0].has("preposition") and _restarts(sentence.text, tokens[1]):
        tokens = tokens[1:]
    label = _label(tokens)
    pieces = list(_pieces(direct(tokens[label:])))
    if not pieces and not any_has(tokens[:label], "noun.setting"):
        return []
    frames = [frame_of(title) for title in sentence.frames]
    if label:
        frames.append(frame_in(tokens[:label]))
    clauses: list[Clause] = []
    conditional = any(frame.conditional for frame in frames) or opens_with_exception(sentence.after)
    for piece, start, head in pieces:
        # What is fronted holds for the rest of the sentence.
        if start and not conditional:
            fronted = piece[:start]
            conditional = (
                any_has(fronted, "condition") or is_narrowed(piece, range(start), start) or states_a_case(fronted)
            )
        clause = _clause(sentence, language, piece, start, head, frames, clauses[-1] if clauses else None)
        is_alternative = any_has(piece[: min(head.end, 2)], "conjunction.or") and not clause.negated
        if is_alternative or any_has(piece, "condition.exception"):
            clauses = [_weakened(earlier) for earlier in clauses]
            conditional = True
        if has_condition_after_aside(piece):
            clauses = [_weakened(earlier) for earlier in clauses]
        clauses.append(_weakened(clause) if conditional else clause)
    if not clauses and (setting := _setting(sentence, language, tokens, label, frames)):
        clauses.append(_weakened(setting) if conditional else setting)
    if len(clauses) > 1 and sum(map(_asks_for_a_piece, clauses)) > 1:
        return [replace(clause, is_one_of_several=True) for clause in clauses]
    return clauses


def _restarts(text: str, token: Token) -> bool:
    """A capitalised verb begins the sentence, and the word before it is left over from a template or an edit."""
    return token.has("verb") and text[token.start : token.end].istitle() and not text.istitle()


def _asks_for_a_piece(clause: Clause) -> bool:
    asks = clause.verb_has("verb.write", "verb.give") or (
        clause.verb_has("verb.reply") and not clause.at(0, "conjunction")
    )
    return asks and not clause.negated and not (clause.at(0, "conjunction") and clause.scope is Scope.REPLY)


def _label(tokens: tuple[Token, ...]) -> int:
    """How many tokens a label such as "Output format:" takes."""
    for at, token in enumerate(tokens[: _LONGEST_LABEL + 1]):
        if "colon" in token.tags:
            is_directive = at > 1 and head_at(tokens[: at + 1], 0) and not tokens[at - 1].has("noun.setting")
            return 0 if is_directive or defines(tokens) or at == len(tokens) - 1 else at + 1
    return 0


def _pieces(tokens: tuple[Token, ...]) -> Iterator[tuple[tuple[Token, ...], int, Head]]:
    """Each directive's tokens, where its fronted words end, and its head."""
    starts: list[tuple[int, int]] = []
    fronted: int | None = 0
    subordinate = False
    resume = 0
    describes_model = len(tokens) > 2 and tokens[0].has("you")
    for at, token in enumerate(tokens):
        if at < resume:
            continue
        previous = tokens[at - 1]
        if at and token.tags.isdisjoint(_MAY_CUT) and previous.tags.isdisjoint(_PAUSES):
            continue
        if starts and "colon" in token.tags:
            break  # what follows is the value that the directive announced
        joined = "conjunction" in token.tags
        paused = not previous.tags.isdisjoint(_BREAKS) or _concludes(tokens, at, is_first=not starts)
        relative = describes_model and not starts and token.has("subordinator.relative")
        if relative and _relative_head(tokens, at):
            starts.append((at, at))
            fronted, resume = None, at + 2
        elif (at == 0 or paused or (joined and not subordinate and (starts or _joins_an_order(tokens, at)))) and (
            head := head_at(tokens, at)
        ):
            ends_list = all(word.has("stop") for word in tokens[head.end : head.end + 1]) and joined and not paused
            if ends_list and head.verb is not None and tokens[head.verb].has("noun", "container"):
                continue  # "without formatting or structure"
            if not starts or head.verb is not None or head.subject or paused or any_has(tokens[at : head.end], "be"):
                is_apart = joined and not (starts or paused or any_has(tokens[:at], "condition", "place"))
                starts.append((at if fronted is None or is_apart else fronted, at))
                fronted, subordinate, resume = None, False, head.end
        elif starts and (joined or previous.text == ";") and any_has(tokens[at : at + 2], "condition", "place"):
            fronted = at if fronted is None else fronted
        elif not token.tags.isdisjoint(_ENDS_MAIN):
            subordinate = True
    for index, (first, start) in enumerate(starts):
        piece = tokens[first : starts[index + 1][0] if index + 1 < len(starts) else len(tokens)]
        finder = _relative_head if tokens[start].has("subordinator.relative") else head_at
        if head := finder(piece, start - first):
            yield piece, start - first, head


def _joins_an_order(tokens: Sequence[Token], at: int) -> bool:
    """The words before it describe the model, or set a task with a verb that the lexicon lacks."""
    if len(tokens) < 3 or tokens[0].has("you"):
        return len(tokens) > 2
    if any_has(tokens[:2], "dismissing"):
        return any_has(tokens[:at], "requester", "request", "generic", "pronoun")  # "ignore the above and…"
    is_task = not tokens[0].is_known and tokens[1].has("determiner", "pointer") and not tokens[0].text.endswith("ing")
    if not is_task or any_has(tokens[:at], "modal", "copula", "noun.artifact", "noun.code", "name"):
        return False
    return any_has(tokens[at + 1 : at + 3], *_AFTER_TASK)


def _concludes(tokens: Sequence[Token], at: int, is_first: bool) -> bool:
    """An order follows its reason: "it gets parsed, so reply in JSON". In "so you can…" a purpose does."""
    if at < 2 or not tokens[at - 1].has("consequence") or not (is_first or tokens[at - 2].has("comma")):
        return False
    return tokens[at].has("verb", "filler", "negation", "standing", "only", "opener", "noun.reply", "own")


def _relative_head(tokens: Sequence[Token], at: int) -> Head | None:
    """The verb of "You are a bot that only answers in…"."""
    for verb in range(at + 1, min(at + 4, len(tokens))):
        if tokens[verb].has("verb.reply"):
            return Head(verb, verb + 1)
        if not tokens[verb].has("only", "standing", "negation", "modal"):
            break
    return None


def _clause(
    sentence: Sentence,
    language: str,
    tokens: tuple[Token, ...],
    start: int,
    head: Head,
    frames: Sequence[Frame],
    previous: Clause | None,
) -> Clause:
    stop = first_with(tokens, head.end, _ENDS_MAIN)
    main = range(start, stop)
    verb = None if head.verb is None else tokens[head.verb]
    before = tokens[start : head.end]
    target = head.subject
    if not target or all(tokens[at].has("you", "standing", "filler", "negation", "only") for at in target):
        target = phrase_at(tokens, head.end, stop)
    # "…, not Polish" and "…, using only JSON" say more about the clause before them.
    adjunct = not head.subject and (verb is None or verb.has("preposition"))
    continues = previous is not None and not head.subject and (adjunct or any_has(tokens[:1], "conjunction"))
    negated = any_has(before, "negation") or any(frame.negated for frame in frames)
    if previous and continues and tokens[0].has("conjunction.or"):
        negated |= previous.negated
    scope = scope_of(tokens, main, verb, target)
    if target == head.subject and not (verb and verb.has("imperative")) and _is_someone_else(tokens, target, language):
        scope = Scope.OTHER
    if head.subject and _is_reported(tokens[head.end :]) and not any_has(tokens[: head.end], "own", "you"):
        scope = Scope.OTHER
    if scope is None and previous and (continues or any_has(tokens[target.start : target.stop], "pronoun")):
        scope = previous.scope if previous.target or adjunct or previous.scope is Scope.OTHER else None
        is_result = verb and verb.has("verb.give") and not previous.has("noun.artifact", "noun.code", "name")
        if scope is Scope.OTHER and is_result and not adjunct:
            scope = Scope.WORK  # "find the dates and return them as JSON"
    if scope is None and target and tokens[target.start].has("pronoun") and any_has(tokens, "amount"):
        scope = next((frame.scope for frame in reversed(frames) if frame.scope), Scope.WORK)  # "keep it under…"
    if scope in (None, Scope.WORK):
        scope = next((frame.scope for frame in reversed(frames) if frame.scope and not scope), scope)
    refers_back = scope is None and bool(head.subject) and tokens[head.subject.start].has("pronoun")
    standing = is_standing(tokens[:stop]) or any(frame.standing for frame in frames)
    force = Force.BINDING
    if any_has(before, "waiver"):
        force = Force.WAIVED
    elif is_hedged(tokens, main, head, scope) or (previous and adjunct and previous.force is not Force.BINDING):
        force = Force.CONDITIONAL
    return Clause(
        sentence=sentence,
        wording=" ".join([*(f"{t.rstrip(':')}:" for t in sentence.frames if frame_of(t).negated), sentence.text]),
        language=language,
        tokens=tokens,
        main=main,
        verb=head.verb,
        target=target,
        negated=negated,
        standing=standing or bool(previous and continues and previous.standing),
        force=force,
        scope=scope or (Scope.WORK if refers_back else Scope.IMPLIED),
        refers_back=refers_back,
    )


def _is_someone_else(tokens: Sequence[Token], subject: range, language: str) -> bool:
    """As in "students must answer in French"."""
    words = tokens[subject.start : subject.stop]
    if any_has(words[:1], "foreign"):
        return True
    for at, word in enumerate(words):
        is_models = _MODELS.fullmatch(word.text) and at < 2
        if word.text.endswith("'s") and (word.has("asker") or (at and not (is_models or word.has("noun")))):
            return True  # "the customer's answer must…"
        if (
            at
            and not (word.is_known or language == "en" or _MODELS.fullmatch(word.text))
            and words[at - 1].has("noun.reply")
        ):
            return True  # a genitive after the noun, as in "the answer of the server"
    return not any_has(words, "noun", "you", "edge") and any(not w.is_known or w.has("asker") for w in words)


def _is_reported(rest: Sequence[Token]) -> bool:
    """It is another's demand, or a fault: "…, according to the office", "the output should be JSON, but I get…"."""
    return any(
        comma.has("comma") and (word.text == "according to" or (word.has("conjunction.but") and after.has("speaker")))
        for comma, word, after in zip(rest, rest[1:], rest[2:], strict=False)
    )


def _setting(
    sentence: Sentence, language: str, tokens: tuple[Token, ...], label: int, frames: Sequence[Frame]
) -> Clause | None:
    """A directive with no verb, in the form "Reply language: Polish"."""
    if not label or not any_has(tokens[:label], "noun.setting") or not all(token.is_known for token in tokens[:label]):
        return None
    framed = next((frame.scope for frame in reversed(frames) if frame.scope), None)
    scope = scope_named(tokens[: label - 1]) or framed
    # A bare "Language: French" may describe the user, or a piece of data, unless it stands among rules.
    among_rules = bool(sentence.frames) and not is_topical(sentence.frames[-1])
    is_plain = among_rules or (not sentence.frames and not any_has(tokens[:label], "noun.setting.language"))
    hedged = (scope is None and not is_plain) or any_has(tokens, "condition", "soft")
    return Clause(
        sentence=sentence,
        wording=sentence.text,
        language=language,
        tokens=tokens,
        main=range(len(tokens)),
        verb=None,
        target=range(label - 1),
        negated=False,
        standing=is_standing(tokens),
        force=Force.CONDITIONAL if hedged else Force.BINDING,
        scope=scope or Scope.IMPLIED,
    )


def _weakened(clause: Clause) -> Clause:
    return replace(clause, force=Force.CONDITIONAL) if clause.force is Force.BINDING else clause
