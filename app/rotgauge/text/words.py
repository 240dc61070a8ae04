"""Cuts English, Polish and Russian words down to what their inflected forms share."""

import re

WORD = re.compile(r"\w+")
_ASCII_WORDS = "".join(letter.lower() if WORD.match(letter) else " " for letter in map(chr, range(128)))
_ENDING = re.compile(
    r"(?<=\w{4})(?:ing|e?s|ed|iego|iemu|owi|ami|ach|ego|emu|ych|ich|[iy]mi?|i?em|i?ej|ów|om|i?[aąeęiouy]"
    r"|ами|ями|ого|его|ому|ему|[аяыи]х|[оеыи]м|[оеыи]й|[ое]в|ая|ую|[аеиоуыьюя])\Z"
)
_STEM = 5
# Polish letters alternate as a word inflects (źródło, źródle), and are often typed without their marks.
_PLAIN = str.maketrans("ąćęłńóśźżё", "acelnoszzе")
_EMPTY = frozenset(
    WORD.findall(
        """
    a about all also always am an and any are as at be been but by can could did do does don each every for from had has
    have how i if in is it its just me must my no not now of ok okay on one only or our please s should so t tell than
    thank thanks that the their them then there these they this to us was we were what when where which who why will
    with would yes you your
    aby ale bo by był była było co czy dla do dziękuję dzięki gdzie go i ile jak jaka jaki jakie jest każda każdej każdą
    każdy kiedy kto która które który ma mi mnie na nie o od oraz po proszę przy się są ta tak te tego tej ten też to
    tylko tym w we z za zawsze ze że
    а без бы был была было в во вот все всегда вы где да для до если есть же за и из или к каждый каждом как какая какие
    какой когда кто ли мне мы на не нет но о об от по пожалуйста про с сколько со спасибо так то только ты у что это я
    """
    )
)


def words_in(text: str) -> list[str]:
    """In lower case. For ASCII this is several times quicker than the pattern."""
    return text.translate(_ASCII_WORDS).split() if text.isascii() else WORD.findall(text.lower())


def root(word: str) -> str:
    """A lower-case word without its ending."""
    return _ENDING.sub("", word)


def stems(text: str) -> frozenset[str]:
    """Of the words that carry meaning. Numbers and ids stay whole."""
    words = set(WORD.findall(text.lower())) - _EMPTY
    return frozenset(root(word)[:_STEM].translate(_PLAIN) if word.isalpha() else word for word in words)
