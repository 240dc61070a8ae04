from rotgauge.diagnosis import diagnose
from rotgauge.web.pages import Links, conversation_page
from tests.web.pages.conversation.records import finding, record, rule

HOSTILE = '"><img src=//example.invalid/x onerror=alert(1)></svg><script>alert(1)</script>\u202e' + "W" * 150


def test_the_wrong_slice_is_told_and_drawn_and_its_turn_is_a_key_away(demo, visit):
    records = [record for record in demo.outcomes["slide-translator"].records if record.model == "gpt-4o"]
    page = visit(demo.url + Links().conversation(records[0].conversation))
    assert "At turn 11 the newest image did not reach the model" in page.inner_text("h1")
    assert "images[-10:]" in page.inner_text(".s-fix")
    crosses = page.locator(".s-images .s-plot a")
    assert [cross.get_attribute("href") for cross in crosses.all()] == [Links().turn(r.id) for r in records[10:]]
    bar, cross = page.locator(".s-turns a").nth(10).bounding_box(), crosses.first.bounding_box()
    assert abs(bar["x"] + bar["width"] / 2 - cross["x"] - cross["width"] / 2) < 1

    page.focus(".s-skip")
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.wait_for_url(demo.url + Links().turn(records[1].id))


def test_500_turns_of_hostile_text_stay_text_and_fit_a_phone(visit, tmp_path):
    fields = {"agent": HOSTILE, "model": HOSTILE, "source": HOSTILE}
    records = [record(n, n * 100, rules=(rule("a", "kept", HOSTILE),), **fields) for n in range(1, 500)]
    broken = finding("rule-broken", message=HOSTILE, quote=HOSTILE)
    records.append(record(500, 50_000, rules=(rule("a", "broken", HOSTILE),), findings=(broken,), **fields))
    file = tmp_path / "page.html"
    file.write_text(conversation_page(records, diagnose(records), Links(export=True)), "utf-8")
    page = visit(file.as_uri(), width=360, scheme="dark")
    assert (page.locator("img, script").count(), page.locator(".s-turns a").count()) == (0, 500)
    assert page.text_content("blockquote") == HOSTILE
    assert page.evaluate("document.documentElement.scrollWidth") == 360
