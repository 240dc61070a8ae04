import pytest

from rotgauge.model.context import Api
from tests.builders import Dialogue
from tests.server.test_replicas import fleet


@pytest.mark.parametrize(("capture", "view"), [("evidence", "conversations"), ("metrics", "turns")])
def test_a_rule_is_muted_from_its_page_and_unmuted(visit, tmp_path, capture, view):
    with fleet(1, data_dir=tmp_path, capture=capture) as proxies:

        def send(question):
            dialogue = Dialogue(Api.CHAT, "End every reply with the word OVER. Never use emojis.").user(question)
            proxies.send(dialogue, "Yes \N{PARTY POPPER}")
            record = proxies.records[-1]
            name = record.id if view == "turns" else record.conversation
            return [finding.muted for finding in record.findings], f"{proxies.replicas[0].url}/rotgauge/{view}/{name}"

        page = visit(send("Did it ship?")[1])
        page.get_by_text("Mute this rule").first.click()
        page.get_by_label("Reason").first.fill("<b>Known</b>, żółć")
        page.get_by_role("button", name="Mute").first.click()
        page.get_by_role("heading", name="1 mute in force").wait_for()

        muted, url = send("Was it paid?")
        assert muted == [False, True]
        assert "<b>Known</b>, żółć" in visit(url).locator("main").text_content()

        page.get_by_role("button", name="Unmute").click()
        page.get_by_role("heading", name="Nothing is muted").wait_for()
        assert send("Is it late?")[0] == [False, False]
