from hypothesis import given, settings
from hypothesis import strategies as st

from rotgauge.model.context import Tool
from rotgauge.tokens.definitions import openai_schema, typescript_definition


def test_a_function_reads_as_typescript():
    schema = {
        "type": "object",
        "required": ["city"],
        "$defs": {"Day": {"properties": {"offset": {"type": ["integer", "null"]}}}},
        "properties": {
            "city": {"type": "string", "description": "Where", "title": "City"},
            "unit": {"enum": ["C", "F"], "default": "C"},
            "days": {"type": "array", "items": {"$ref": "#/$defs/Day"}},
        },
    }
    assert typescript_definition(Tool("weather", "The forecast", schema)).splitlines() == [
        "// The forecast",
        "type weather = (_: {",
        "// Where",
        "city: string,",
        'unit?: "C" | "F", // default: "C"',
        "days?: {",
        "offset?: number | null,",
        "}[],",
        "}) => any;",
        "",
    ]


def test_a_function_without_arguments():
    assert typescript_definition(Tool("now", schema={"properties": {}})) == "type now = () => any;\n\n"


def test_references_do_not_multiply():
    twice = {"properties": {"left": {"$ref": "#/$defs/Tree"}, "right": {"$ref": "#/$defs/Tree"}}}
    assert typescript_definition(Tool("walk", schema=twice | {"$defs": {"Tree": twice}})).count("left") == 2


def test_an_output_schema_keeps_a_property_that_is_named_like_a_keyword():
    schema = {"properties": {"required": {"type": "boolean"}}, "required": ["required"], "additionalProperties": False}
    assert openai_schema(schema) == '{"properties":{"required":{"type":"boolean"}}}'


def test_nesting_beyond_pythons_stack():
    schema = {}
    for _ in range(5000):
        schema = {"properties": {"a": schema}}
    assert typescript_definition(Tool("deep", schema=schema)).startswith("type deep")
    assert isinstance(openai_schema(schema), str)


KEYS = st.sampled_from(["type", "properties", "items", "enum", "anyOf", "required", "$ref", "$defs", "description"])
JSON = st.recursive(
    st.sampled_from([None, True, 1, "object", "array", "#/$defs/type"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=12,
)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(JSON)
def test_any_json_is_taken_as_a_schema(value):
    assert typescript_definition(Tool("f", schema={"properties": {"a": value}})).startswith("type f = (_: {\n")
