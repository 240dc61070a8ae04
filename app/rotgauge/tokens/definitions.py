"""Tool definitions and output schemas, written out as models read them. The request's own JSON is not what they see."""

import json
from typing import Any

from rotgauge.model.context import Tool

_DEEPEST = 24
_CONSTRAINTS = ("required", "additionalProperties")
_SCALARS = {"string": "string", "integer": "number", "number": "number", "boolean": "boolean", "null": "null"}


def as_json(value: Any, *, spaced: bool = False) -> str:
    try:
        return json.dumps(value, ensure_ascii=False, separators=None if spaced else (",", ":"), default=str)
    except RecursionError:  # nested deeper than any provider accepts
        return ""


def json_definition(tool: Tool) -> str:
    """One line of JSON, which is how Claude and most open models are shown a tool."""
    return as_json({"description": tool.description, "name": tool.name, "parameters": tool.schema or {}}, spaced=True)


def typescript_definition(tool: Tool) -> str:
    """A TypeScript declaration, which is how OpenAI's models are shown a tool."""
    schema = tool.schema if isinstance(tool.schema, dict) else {}
    if schema.get("type") == "grammar":
        return f"{_comment(tool.description)}{tool.name}\n{schema.get('definition', '')}\n\n"
    arguments = ""
    if schema.get("properties"):
        arguments = f"_: {_comment(schema.get('description'))}{_Declaration(schema).of(schema, 0)}"
    return f"{_comment(tool.description)}type {tool.name} = ({arguments}) => any;\n\n"


def json_schema(schema: Any) -> str:
    return as_json(schema, spaced=True)


def openai_schema(schema: Any) -> str:
    """An output schema without the keywords that only the decoder needs."""
    return as_json(_without_constraints(schema, 0))


def _without_constraints(value: Any, depth: int) -> Any:
    if depth > _DEEPEST or not isinstance(value, dict | list):
        return value
    if isinstance(value, list):
        return [_without_constraints(item, depth + 1) for item in value]
    # A property may have such a name too, but then its value is a schema.
    kept = (pair for pair in value.items() if pair[0] not in _CONSTRAINTS or isinstance(pair[1], dict))
    return {key: _without_constraints(item, depth + 1) for key, item in kept}


def _comment(text: object) -> str:
    return f"// {text}\n" if text and isinstance(text, str) else ""


class _Declaration:
    """Writes the types of one schema. The schema is the client's, so any key may hold anything."""

    def __init__(self, root: dict[str, Any]) -> None:
        shared = root.get("$defs") or root.get("definitions")
        # Each is written out once, so that references in a cycle or a lattice cannot multiply the work.
        self._unwritten = dict(shared) if isinstance(shared, dict) else {}

    def of(self, schema: Any, depth: int) -> str:
        if not isinstance(schema, dict) or depth > _DEEPEST:
            return "any"
        if isinstance(reference := schema.get("$ref"), str):
            name = reference.rpartition("/")[2]
            return self.of(self._unwritten.pop(name), depth + 1) if name in self._unwritten else name
        if "const" in schema:
            return as_json(schema["const"])
        if isinstance(values := schema.get("enum"), list):
            return " | ".join(map(as_json, values))
        if isinstance(choices := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"), list):
            return " | ".join(self.of(choice, depth + 1) for choice in choices)
        kinds = schema.get("type", "object" if "properties" in schema else "any")
        distinct = dict.fromkeys(map(str, kinds if isinstance(kinds, list) else [kinds]))
        return " | ".join(self._of_kind(kind, schema, depth + 1) for kind in distinct)

    def _of_kind(self, kind: str, schema: dict[str, Any], depth: int) -> str:
        if kind == "array":
            return f"{self.of(schema.get('items'), depth)}[]"
        if kind != "object":
            return _SCALARS.get(kind, "any")
        properties, required = schema.get("properties"), schema.get("required")
        if not isinstance(properties, dict) or not properties:
            return "object"
        needed = set(map(str, required)) if isinstance(required, list) else set()
        fields = (self._field(name, value, name in needed, depth) for name, value in properties.items())
        return "{\n" + "".join(fields) + "}"

    def _field(self, name: str, schema: Any, needed: bool, depth: int) -> str:
        notes = schema if isinstance(schema, dict) else {}
        default = f" // default: {as_json(notes['default'])}" if "default" in notes else ""
        declared = f"{name}{'' if needed else '?'}: {self.of(schema, depth)},{default}\n"
        return _comment(notes.get("description")) + declared
