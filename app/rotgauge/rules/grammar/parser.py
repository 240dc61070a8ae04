"""Parses a sentence into clauses: its orders, each with how strongly it binds, for how long, and what it is about."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from rotgauge.rules.grammar.clause import Clause, Force, Frame, Scope
from rotgauge.rules.grammar.force import (
    has_condition_after_aside,
    is_hedged,
    is_standing,
    opens_with_exception,
    states_a_case,
)
from rotgauge.rules.grammar.heads import Head
from rotgauge.rules.grammar.lexicon import pattern
from rotgauge.rules.grammar.rewrites import as_direct_order, defines
from rotgauge.rules.grammar.scope import (
    ELSEWHERE,
    frame_in,
    frame_of,
    is_narrowed,
    is_topical,
    phrase_at,
    scope_named,
    scope_of,
)
from rotgauge.rules.grammar.segments import Sentence
from rotgauge.rules.grammar.splitting import ENDS_MAIN, head_in, label_length, order_starts
from rotgauge.rules.grammar.tokens import Token, any_has, first_with, tokenise

_MODELS = pattern("the_models")


def parse(sentence: Sentence, tokenised: tuple[str, tuple[Token, ...]] | None = None) -> list[Clause]:
    """The sentence's orders. A statement or a question has none."""
    language, tokens = tokenised or tokenise(sentence.text)
    if len(tokens) > 2 and tokens[0].has("preposition") and _restarts(sentence.text, tokens[1]):
        tokens = tokens[1:]
    label = 0 if defines(tokens) else label_length(tokens)
    frames = [*map(frame_of, sentence.frames), frame_in(tokens[:label])]
    conditional = any(frame.conditional for frame in frames) or opens_with_exception(sentence.after)
    clauses: list[Clause] = []
    for piece, start, head in _pieces(as_direct_order(tokens[label:])):
        # What is fronted holds for the rest of the sentence, and an exception for what came before it too.
        fronted = piece[:start]
        conditional |= (
            any_has(fronted, "condition") or is_narrowed(piece, range(start), start) or states_a_case(fronted)
        )
        clause = _clause(sentence, language, piece, start, head, frames, clauses[-1] if clauses else None)
        is_alternative = any_has(piece[: min(head.end, 2)], "conjunction.or") and not clause.negated
        is_exception = is_alternative or any_has(piece, "condition.exception")
        if is_exception or has_condition_after_aside(piece):
            clauses = [_weakened(earlier) for earlier in clauses]
        conditional |= is_exception
        clauses.append(_weakened(clause) if conditional else clause)
    if not clauses and (setting := _setting(sentence, language, tokens, label, frames)):
        clauses.append(_weakened(setting) if conditional else setting)
    if sum(map(_asks_for_a_piece, clauses)) > 1:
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


def _pieces(tokens: tuple[Token, ...]) -> Iterator[tuple[tuple[Token, ...], int, Head]]:
    """Each order's tokens, where its fronted words end, and its head."""
    starts = order_starts(tokens)
    for index, (first, start) in enumerate(starts):
        piece = tokens[first : starts[index + 1][0] if index + 1 < len(starts) else len(tokens)]
        if head := head_in(piece, start - first):
            yield piece, start - first, head


def _clause(
    sentence: Sentence,
    language: str,
    tokens: tuple[Token, ...],
    start: int,
    head: Head,
    frames: Sequence[Frame],
    previous: Clause | None,
) -> Clause:
    stop = first_with(tokens, head.end, ENDS_MAIN)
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
    scope = Scope.OTHER if _is_anothers(tokens, head, target, language) else scope_of(tokens, main, verb, target)
    is_pronoun = any_has(tokens[target.start : target.stop], "pronoun")
    if scope is None and previous and (continues or is_pronoun):
        scope = _inherited_scope(previous, verb, adjunct)
    is_measured = bool(target) and tokens[target.start].has("pronoun") and any_has(tokens, "amount")  # "keep it under…"
    scope = scope or _framed_scope(frames) or (Scope.WORK if is_measured else None)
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
        frames=tuple(frames[:-1]),
        negated=negated,
        standing=standing or bool(previous and continues and previous.standing),
        force=force,
        scope=scope or (Scope.WORK if refers_back else Scope.IMPLIED),
        refers_back=refers_back,
    )


def _inherited_scope(previous: Clause, verb: Token | None, adjunct: bool) -> Scope | None:
    is_result = verb and verb.has("verb.give") and not previous.has(*ELSEWHERE)
    if previous.scope is Scope.OTHER:
        return Scope.WORK if is_result and not adjunct else Scope.OTHER  # "find the dates and return them as JSON"
    return previous.scope if previous.target or adjunct else None


def _framed_scope(frames: Sequence[Frame]) -> Scope | None:
    return next((frame.scope for frame in reversed(frames) if frame.scope), None)


def _is_anothers(tokens: Sequence[Token], head: Head, target: range, language: str) -> bool:
    """The order is for someone else, or is only reported."""
    is_imperative = head.verb is not None and tokens[head.verb].has("imperative")
    if target == head.subject and not is_imperative and _is_someone_else(tokens, target, language):
        return True
    return bool(head.subject) and _is_reported(tokens[head.end :]) and not any_has(tokens[: head.end], "own", "you")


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
    """An order with no verb, in the form "Reply language: Polish"."""
    if not label or not any_has(tokens[:label], "noun.setting") or not all(token.is_known for token in tokens[:label]):
        return None
    scope = scope_named(tokens[: label - 1]) or _framed_scope(frames)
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
        frames=tuple(frames[:-1]),
        negated=False,
        standing=is_standing(tokens),
        force=Force.CONDITIONAL if hedged else Force.BINDING,
        scope=scope or Scope.IMPLIED,
    )


def _weakened(clause: Clause) -> Clause:
    return replace(clause, force=Force.CONDITIONAL) if clause.force is Force.BINDING else clause
