"""Tells whether a prompt stresses a sentence."""

import re

from rotgauge.text.caching import short_cache

_CAPITALS = re.compile(
    r"\b(?:NEVER|ALWAYS|MUST|NOT|DON['’]T|ONLY|IMPORTANT|CRITICAL|MANDATORY|NIGDY|ZAWSZE|NIE|MUSISZ|TYLKO|WAŻNE"
    r"|НИКОГДА|ВСЕГДА|НЕ|НЕЛЬЗЯ|ТОЛЬКО|ВАЖНО|ОБЯЗАТЕЛЬНО|ЗАПРЕЩЕНО)\b"
)
_WORDS = re.compile(
    r"^\W{0,6}(?:very |bardzo |очень )?(?:important|critical|warning|ważne|uwaga|важно|внимание)\W{0,3}[:!,]"
    r"|\*\*(?:never|always|do not|don't|must|nigdy|zawsze|nie|никогда|всегда|не)\b|!!"
    r"|\b(?:under (?:no|any) circumstances|it is (?:critical|crucial|vital|essential)|pod żadnym pozorem"
    r"|w żadnym wypadku|bezwzględnie|ни в коем случае|ни при каких|категорически)\b"
)


@short_cache(4096)
def is_emphatic(text: str) -> bool:
    return bool(_CAPITALS.search(text) or _WORDS.search(text.lower()))
