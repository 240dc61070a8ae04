import pytest

DETAILS = {"type": "text", "text": "<environment_details>\n# Current Mode\nACT MODE\n</environment_details>"}
OUTPUT = "def basket(): pass\n" * 20


def history(*answer):
    call = {"type": "tool_use", "id": "c", "name": "read_file", "input": {"path": "a.py"}}
    return [
        {"role": "user", "content": [{"type": "text", "text": "<task>\nFix the basket.\n</task>"}, DETAILS]},
        {"role": "assistant", "content": [call]},
        {"role": "user", "content": [*({"type": "text", "text": words} for words in answer), DETAILS]},
        {"role": "assistant", "content": "Done."},
    ]


@pytest.mark.parametrize(
    "answer", [[f"[read_file for 'a.py'] Result:\n{OUTPUT}"], ["[read_file for 'a.py'] Result:", OUTPUT]]
)
def test_a_result_that_is_kept_as_text_answers_its_call(check, answer):
    result = check(history(*answer), "--unroll")
    assert (result.codes, result.turns[1]["tokens"]["tool_output"] > 100) == (set(), True)


def test_a_call_whose_result_was_not_kept_is_no_orphan(check):
    assert check(history("Go on."), "--unroll").codes == set()


def test_the_same_messages_as_a_request_have_an_orphan(check):
    assert check({"messages": history("Go on.")[:3]}).codes == {"orphaned-tool-call"}
