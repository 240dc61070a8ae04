import pytest

from rotgauge.model.diagnosis import Diagnosis, Shape
from rotgauge.model.findings import Code, TruncationKind
from rotgauge.model.record import Remedy, RemedyOutcome, RemedyRecord
from rotgauge.model.size import Tokens
from rotgauge.web.pages import Links, conversation_page
from rotgauge.web.pages.conversation.axis import MOST_APART, Axis
from rotgauge.web.pages.conversation.chart import HEIGHT, chart_of
from rotgauge.web.pages.conversation.events import lanes_of
from rotgauge.web.pages.conversation.findings import MOST_OCCURRENCES, entries_of
from rotgauge.web.pages.conversation.images import image_grid
from rotgauge.web.pages.conversation.rules import MOST_ROWS, rule_grid
from rotgauge.web.pages.conversation.view import split_summary
from tests.web.pages.conversation.records import finding, record, rule

UNKNOWN = Diagnosis(shape=Shape.UNKNOWN, summary="Nothing is known.")


def test_the_last_attempt_is_drawn_and_every_attempts_events_are_marked():
    refused = record(2, 9000, id="refused", status=400, truncations=(TruncationKind.OVERFLOW,))
    axis = Axis([record(1), refused, record(2, 500), record(3)])
    assert [turn.id for turn in axis.turns] == ["t1", "t2", "t3"]
    assert {lane.kind: lane.columns for lane in lanes_of(axis)} == {"truncation": [1], "failure": [1]}


def test_each_kind_of_event_has_its_own_lane():
    records = [
        record(1, remedies=(RemedyRecord(name=Remedy.TRIM, outcome=RemedyOutcome.SHADOW),), rules=(rule("a", "kept"),)),
        record(2, truncations=(TruncationKind.HISTORY,)),
        record(3, rules=(rule("a", "broken"),)),
        record(4, remedies=(RemedyRecord(name=Remedy.REMIND, outcome=RemedyOutcome.APPLIED),)),
    ]
    lanes = {lane.kind: lane.columns for lane in lanes_of(Axis(records))}
    assert lanes == {"compaction": [1], "broken": [2], "remedy": [3]}


@pytest.mark.parametrize(("count", "boxes"), [(MOST_APART - 1, 3), (MOST_APART, 3), (MOST_APART + 1, 2)])
def test_neighbours_join_only_where_there_is_no_room_for_gaps(count, boxes):
    assert Axis([record(n + 1) for n in range(count)]).boxes([0, 1, 5], 0, 1).count("M") == boxes


@pytest.mark.parametrize(("nominal", "to_scale"), [(2499, True), (2500, True), (2501, False), (10**7, False)])
def test_a_far_limit_is_drawn_above_a_break_and_does_not_flatten_the_bars(nominal, to_scale):
    chart = chart_of(Axis([record(1, 1000, usable=800, nominal=nominal)]))
    usable, top = chart.limits
    assert (usable.to_scale, top.to_scale, chart.break_y is None) == (True, to_scale, to_scale)
    assert 0 < top.label_y < usable.label_y < HEIGHT * 0.75


def test_labels_of_equal_limits_do_not_overlap():
    usable, nominal = chart_of(Axis([record(1, usable=2000, nominal=2000)])).limits
    assert usable.label_y - nominal.label_y >= 18


def test_a_limit_follows_the_model_and_an_unknown_one_is_not_drawn():
    (usable,) = chart_of(Axis([record(1, usable=500, nominal=None), record(2, usable=900, nominal=None)])).limits
    assert (usable.name, usable.path.count("M")) == ("usable", 2)


def test_what_the_provider_holds_is_stacked_on_what_was_seen():
    held = record(1, partial=True, tokens=Tokens(estimated=100, reported=900, user=60, tool_output=40))
    at_peak = {series.part: series.at_peak for series in chart_of(Axis([held])).series}
    assert at_peak == {"user": 60, "tool_output": 40, "overhead": 800}


def test_broken_rules_come_first_and_untested_ones_are_counted():
    verdicts = [("kept", "kept"), ("kept", "unchecked"), ("kept", "broken")]
    records = [
        record(n, rules=(rule("a", a), rule("b", b), rule("c", "unchecked"))) for n, (a, b) in enumerate(verdicts, 1)
    ]
    grid = rule_grid(Axis(records))
    rows = [(row.rule.id, row.kept, row.untested, row.broken) for row in grid.rows]
    assert (rows, grid.never_tested) == ([("b", [0], [1], [2]), ("a", [0, 1, 2], [], [])], 1)


@pytest.mark.parametrize("count", [MOST_ROWS - 1, MOST_ROWS, MOST_ROWS + 1])
def test_a_broken_rule_is_never_the_one_left_out(count):
    rules = (*(rule(f"r{n}", "kept") for n in range(count - 1)), rule("last", "broken"))
    grid = rule_grid(Axis([record(1, rules=rules)]))
    assert (grid.rows[0].rule.id, len(grid.rows), grid.more) == ("last", min(count, MOST_ROWS), int(count > MOST_ROWS))


def test_the_two_slices_look_different():
    lost = (TruncationKind.NEWEST_IMAGE,)
    oldest = [record(n, image_ids=tuple("abcde"[:n][:3]), truncations=lost * (n > 3)) for n in range(1, 6)]
    newest = [record(n, image_ids=tuple("abcde"[:n][-3:])) for n in range(1, 6)]
    wrong, right = image_grid(Axis(oldest)), image_grid(Axis(newest))
    assert ([(cell.column, cell.number) for cell in wrong.lost], wrong.kept_oldest) == ([(3, 4), (4, 5)], 3)
    assert (right.lost, right.images, right.left) == ([], 5, 2)

    def heights(grid):
        return [cell.y for cell in grid.places if cell.column == 4]

    assert (heights(wrong), heights(right)) == ([81, 63, 45], [45, 27, 9])
    assert image_grid(Axis([record(1)])) is None


def test_images_that_a_record_does_not_name_are_not_said_to_have_left():
    grid = image_grid(Axis([record(1, image_ids=("a", "b")), record(2, image_ids=("b", "c"), images=3)]))
    assert (grid.left, grid.is_whole) == (0, False)


def test_a_finding_is_listed_once_with_its_turns():
    states = [("info", True), ("warning", True), ("warning", False), None, ("warning", False)]
    records = [record(n, findings=(finding("over-budget", *one),) if one else ()) for n, one in enumerate(states, 1)]
    records.append(record(6, findings=(finding("rule-broken"), finding("context-overflow", "error"))))
    entries = entries_of(Axis(records), Diagnosis(shape=Shape.FLAT, causes=(Code.RULE_BROKEN,)))
    assert [entry.lead.finding.code for entry in entries] == ["context-overflow", "rule-broken", "over-budget"]
    budget = entries[-1]
    assert (budget.lead.record.turn, budget.turns, budget.milder, budget.others) == (2, [(1, 2), (4, 4)], [(0, 0)], [])


@pytest.mark.parametrize("count", [MOST_OCCURRENCES - 1, MOST_OCCURRENCES, MOST_OCCURRENCES + 1])
def test_the_first_occurrences_are_shown_and_the_rest_counted(count):
    (entry,) = entries_of(Axis([record(n + 1, findings=(finding("rule-broken"),)) for n in range(count)]), UNKNOWN)
    assert [case.record.turn for case in entry.others] == list(range(2, min(count, MOST_OCCURRENCES) + 1))
    assert entry.more == int(count > MOST_OCCURRENCES)


def test_the_headline_ends_outside_a_quotation():
    opening = 'Fine until turn 7. At turn 8 the rule "Be brief. Say no more" was broken.'
    assert split_summary(f"{opening} It was kept before.") == (opening, "It was kept before.")


@pytest.mark.parametrize(("text", "says"), [(None, True), ("Be brief.", False)])
def test_it_says_what_a_higher_capture_level_would_add(text, says):
    html = conversation_page([record(1, rules=(rule("a", "broken", text),))], UNKNOWN, Links())
    assert ("--capture evidence" in html) is says


def test_an_empty_request_has_a_page():
    assert "Turn 1: 0 tokens" in conversation_page([record(1, 0, nominal=None)], UNKNOWN, Links())


def test_crosses_in_a_long_run_stay_apart_and_every_loss_is_counted():
    grid = image_grid(Axis([record(n, truncations=(TruncationKind.NEWEST_IMAGE,) * (n > 370)) for n in range(1, 401)]))
    assert (len(grid.lost), [cell.column for cell in grid.crosses]) == (30, [370, 380, 390])
