"""Where each view is: at a URL on the server, and at an anchor in an exported file."""

from urllib.parse import quote, urlencode

from msgspec import Struct

from rotgauge.text import unicode

PREFIX = "/rotgauge"


class Links(Struct, frozen=True):
    """Builds the links between views."""

    export: bool = False
    """Whether all views are in one file, so that links are anchors."""
    logged_in: bool = False

    def overview(self, **query: object) -> str:
        return "#overview" if self.export else "/" + _query(query)

    def adherence(self, **query: object) -> str:
        return "#adherence" if self.export else f"{PREFIX}/adherence{_query(query)}"

    def compare(self, **query: object) -> str:
        """An exported file has no such view."""
        return f"{PREFIX}/compare{_query(query)}"

    def rules(self, **query: object) -> str:
        return "#rules" if self.export else f"{PREFIX}/rules{_query(query)}"

    def conversation(self, conversation_id: str) -> str:
        name = _escaped(conversation_id)
        return f"#c-{name}" if self.export else f"{PREFIX}/conversations/{name}"

    def delete(self, conversation_id: str) -> str:
        return f"{PREFIX}/delete/{_escaped(conversation_id)}"

    def turn(self, turn_id: str, place: str = "") -> str:
        """`place` is a part of the turn's view, whose element has the id `anchor(turn_id, place)`."""
        if self.export:
            return f"#{self.anchor(turn_id, place)}"
        return f"{PREFIX}/turns/{_escaped(turn_id)}{f'#{place}' if place else ''}"

    def messages(self, turn_id: str, start: int = 0, largest_first: bool = False) -> str:
        """A turn's page with another part of its messages, or another order. An exported file has none."""
        query = f"from={start}{'&order=largest' if largest_first else ''}"
        return f"{PREFIX}/turns/{_escaped(turn_id)}?{query}#messages"

    def raw(self, turn_id: str, part: str) -> str:
        """`part` is `request`, `response`, or a message's place. An exported file has none."""
        return f"{PREFIX}/turns/{_escaped(turn_id)}/{part}"

    def anchor(self, turn_id: str, place: str = "") -> str:
        if self.export:
            return f"t-{_escaped(turn_id)}{f'-{place}' if place else ''}"
        return place or "turn"

    def conversation_anchor(self, conversation_id: str) -> str:
        return f"c-{_escaped(conversation_id)}"


def _escaped(name: str) -> str:
    return quote(unicode.encode(name), safe="")


def _query(values: dict[str, object]) -> str:
    given = {name: value for name, value in values.items() if value}
    return f"?{urlencode(given, errors='replace')}" if given else ""
