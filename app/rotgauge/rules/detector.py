"""Detects the languages of a reply, with py3langid."""

import threading
from collections import Counter
from functools import cache
from itertools import islice
from operator import itemgetter
from typing import Any

from rotgauge.rules.grammar.lexicon import lexicon
from rotgauge.text import unicode

_PIECE = 300
_MOST_PIECES = 5
_SURE_MARGIN = 12.0
"""How far the best language's log-likelihood must lead that of the best one which is not its kin."""
_ALIASES = {"nb": "no", "nn": "no"}
# The detector confuses these among themselves.
KIN = (
    {"hr", "sr", "bs"},
    {"id", "ms", "jv"},
    {"no", "da"},
    {"cs", "sk"},
    {"hi", "mr", "ne"},
    {"es", "gl", "an"},
    {"bn", "as"},
    {"nl", "af"},
)
_LOADING = threading.Lock()


def load() -> Any:
    """The py3langid model. It takes some tenths of a second to load, so that waits for its first use."""
    with _LOADING:
        return _identifier()


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier  # type: ignore[import-untyped]

    return LanguageIdentifier.from_pickled_model(MODEL_FILE)


def can_tell(code: str) -> bool:
    return code in load().nb_classes


def are_kin(one: str, other: str) -> bool:
    """The two languages are so close that the detector confuses them."""
    return any(one in kin and other in kin for kin in KIN)


def shares(prose: str) -> dict[str, int]:
    """The percentage in each language, by a few pieces spread over the text. A piece that is unclear is in none."""
    count = min(max(len(prose) // _PIECE, 1), _MOST_PIECES)
    step = len(prose) // count
    found = Counter(_language(prose[at * step : at * step + min(step, 2 * _PIECE)]) for at in range(count))
    return {code: 100 * pieces // count for code, pieces in found.items() if code}


def scores(text: str) -> dict[str, float]:
    """Each language's log-likelihood, the likeliest first."""
    model = load()
    features = model.instance2fv(unicode.encode(text.lower()))  # it knows few words in capitals
    # The model's own `rank` multiplies the whole table through BLAS, whose threads then spin for milliseconds.
    rows = features.nonzero()[0]
    found = (model.nb_ptc[rows] * features[rows, None]).sum(axis=0) + model.nb_pc
    return dict(sorted(zip(model.nb_classes, found.tolist(), strict=True), key=itemgetter(1), reverse=True))


def _language(piece: str) -> str | None:
    ranked = [(_ALIASES.get(code, code), score) for code, score in islice(scores(piece).items(), 6)]
    best, lead = ranked[0]
    rival = next((score for code, score in ranked if code != best and not are_kin(code, best)), lead)
    return best if lead - rival >= _SURE_MARGIN else None


@cache
def name_of(code: str) -> str:
    names = (entry for entry, tags in lexicon("en").entries.items() if f"language.{code}" in tags)
    return next(names, "").title() or "another language"
