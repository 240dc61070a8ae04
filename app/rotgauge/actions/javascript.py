"""Finds the tool calls in a script for Codex's `exec` tool, such as `await tools.exec_command({cmd: "ls"})`."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from rotgauge.actions import syntax
from rotgauge.text import unicode

if TYPE_CHECKING:
    from tree_sitter import Node

UNKNOWN: Any = object()
"""A value that only running the script would give."""

_FUNCTIONS = ("arrow_function", "function_expression", "function_declaration")
_LITERALS = {"true": True, "false": False, "null": None}
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}
_CODE_POINT = re.compile(r"\\[ux]\{?([0-9a-fA-F]{1,6})\}?")


def tool_calls(script: str) -> list[tuple[str, Any]]:
    """The name and the argument of each call, in the order written. Raises `Unparsable`."""
    source = syntax.encoded(script)
    root = syntax.parse("javascript", source)
    if root.has_error:
        raise syntax.Unparsable
    try:
        return list(_Script(source).calls(root, {}))
    except RecursionError:
        raise syntax.Unparsable from None


class _Script:
    """Follows constants, template strings, and loops over a literal list. Anything else is `UNKNOWN`."""

    def __init__(self, source: bytes) -> None:
        self._source = source
        self._work = 0

    def calls(self, node: "Node", names: dict[str, Any]) -> Iterator[tuple[str, Any]]:
        self._spend(20)
        field = node.child_by_field_name
        if node.type == "for_in_statement" and (left := field("left")) and (body := field("body")):
            items = self._value(field("right"), names) if self._text(field("operator")) == "of" else UNKNOWN
            yield from self._calls_in([field("right")], names)
            yield from self._for_each(items, left, body, names)
        elif node.type == "call_expression":
            yield from self._call(node, names)
        elif node.type in _FUNCTIONS:
            hidden = re.findall(r"\w+", self._text(field("parameters") or field("parameter")))
            yield from self._calls_in([field("body")], names | dict.fromkeys(hidden, UNKNOWN))
        else:
            yield from self._calls_in(node.named_children, names)
            if node.type == "variable_declarator":
                self._bind(field("name"), self._value(field("value"), names), names)
            elif node.type.endswith("assignment_expression"):
                names[re.split(r"\W", self._text(field("left")))[0]] = UNKNOWN

    def _calls_in(self, nodes: "list[Any]", names: dict[str, Any]) -> Iterator[tuple[str, Any]]:
        for node in filter(None, nodes):
            yield from self.calls(node, names)

    def _call(self, node: "Node", names: dict[str, Any]) -> Iterator[tuple[str, Any]]:
        owner, method, arguments = self._method_call(node)
        first = arguments[0] if arguments else None
        if method in ("map", "forEach") and first and first.type == "arrow_function":
            listed = first.child_by_field_name("parameters")
            name = next(iter(listed.named_children), None) if listed else first.child_by_field_name("parameter")
            yield from self._calls_in([owner], names)
            yield from self._for_each(self._value(owner, names), name, first.named_children[-1], names)
            return
        yield from self._calls_in(node.named_children, names)
        if self._text(owner) == "tools":
            self._spend(10 * syntax.MAX_BYTES // syntax.MAX_STEPS)
            yield method or "", self._value(first, names) if first else {}
        elif method == "push":
            names[self._text(owner)] = UNKNOWN

    def _for_each(
        self, items: Any, name: "Node | None", body: "Node", names: dict[str, Any]
    ) -> Iterator[tuple[str, Any]]:
        for item in items if isinstance(items, list) else [UNKNOWN]:
            self._bind(name, item, names)
            yield from self.calls(body, names)

    def _bind(self, pattern: "Node | None", value: Any, names: dict[str, Any]) -> None:
        if pattern and pattern.type == "array_pattern" and isinstance(value, list):
            for part, item in zip(pattern.named_children, [*value, *[UNKNOWN] * pattern.child_count], strict=False):
                self._bind(part, item, names)
        elif pattern and pattern.type == "identifier":
            names[self._text(pattern)] = value
        else:
            for name in re.findall(r"\w+", self._text(pattern)):
                names[name] = value.get(name, UNKNOWN) if isinstance(value, dict) else UNKNOWN

    def _value(self, node: "Node | None", names: dict[str, Any]) -> Any:
        if node is None:
            return UNKNOWN
        self._spend(1)
        kind, field = node.type, node.child_by_field_name
        children = [child for child in node.named_children if child.type != "comment"]
        if kind in ("string", "template_string"):
            return self._joined([self._value(child, names) for child in children])
        if kind == "string_fragment":
            return self._text(node)
        if kind == "escape_sequence":
            return _unescaped(self._text(node))
        if kind == "number":
            return int(text) if (text := self._text(node)).isdecimal() and len(text) < 20 else UNKNOWN
        if kind in ("identifier", "shorthand_property_identifier"):
            return names.get(self._text(node), UNKNOWN)
        if kind in ("template_substitution", "parenthesized_expression") and children:
            return self._value(children[-1], names)
        if kind == "array":
            return [self._value(child, names) for child in children]
        if kind == "object":
            return self._object(children, names)
        if kind == "member_expression" and isinstance(owner := self._value(field("object"), names), dict):
            return owner.get(self._text(field("property")), UNKNOWN)
        if kind == "binary_expression" and self._text(field("operator")) == "+":
            parts = [self._value(child, names) for child in children]
            return self._joined(parts) if any(isinstance(part, str) for part in parts) else UNKNOWN
        if kind == "call_expression":
            return self._result(node, names)
        return _LITERALS.get(kind, UNKNOWN)

    def _object(self, members: list["Node"], names: dict[str, Any]) -> Any:
        found: dict[str, Any] = {}
        for member in members:
            if member.type != "spread_element":
                key, value = (member.child_by_field_name(part) or member for part in ("key", "value"))
                found[self._text(key).strip("\"'")] = self._value(value, names)
            elif isinstance(spread := self._value(member.named_children[0], names), dict):
                found |= spread
            else:
                return UNKNOWN
        return found

    def _result(self, node: "Node", names: dict[str, Any]) -> Any:
        """The value of `[…].join(…)` or of a `String.raw` template."""
        owner, method, arguments = self._method_call(node)
        if (self._text(owner), method) == ("String", "raw"):
            parts = [self._text(p) if p.type == "escape_sequence" else self._value(p, names) for p in arguments]
            return self._joined(parts)
        if method == "join" and arguments and isinstance(items := self._value(owner, names), list):
            separator = self._value(arguments[0], names)
            return self._joined([part for item in items for part in (separator, item)][1:])
        return UNKNOWN

    def _method_call(self, node: "Node") -> tuple["Node | None", str | None, list["Node"]]:
        function, arguments = node.child_by_field_name("function"), node.child_by_field_name("arguments")
        if function is None or arguments is None:
            return None, None, []
        name = function.child_by_field_name("property") or function.child_by_field_name("index")
        listed = [child for child in arguments.named_children if child.type != "comment"]
        return function.child_by_field_name("object"), self._text(name).strip("\"'"), listed

    def _joined(self, parts: list[Any]) -> Any:
        if not all(type(part) in (str, int) for part in parts):
            return UNKNOWN
        self._spend(sum(len(str(part)) for part in parts))
        # Two escapes may be the halves of one character.
        return unicode.well_formed("".join(map(str, parts)))

    def _spend(self, work: int) -> None:
        """Bounds the work, since loops and concatenation can multiply a short script."""
        self._work += work
        if self._work > 10 * syntax.MAX_BYTES:
            raise syntax.Unparsable

    def _text(self, node: "Node | None") -> str:
        return syntax.text_of(node, self._source) if node else ""


def _unescaped(escape: str) -> str:
    if number := _CODE_POINT.fullmatch(escape):
        return chr(min(int(number[1], 16), 0x10FFFF))
    return _ESCAPES.get(escape[1:], escape[1:])
