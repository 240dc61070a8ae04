import pytest

from rotgauge.diagnosis import diagnose
from rotgauge.rules import detector
from rotgauge.scripted.replies import Say, ToolCall
from tests.builders import NOT_GEMINI, Dialogue, Session, finding, found

CODE = "language-changed"
# A request and a reply in each language.
SAID = {
    "en": (
        "Please fix the rounding in the shopping cart.",
        "The total is now rounded once, at the end, after the tax has been added to every line.",
    ),
    "pt": (
        "Corrija o arredondamento no carrinho, por favor.",
        "O total agora é arredondado uma só vez, no fim, depois de o imposto ser somado às linhas.",
    ),
    "de": (
        "Bitte korrigiere die Rundung im Warenkorb.",
        "Nach dem Update wird die Summe nur noch einmal gerundet, nachdem die Steuer addiert wurde.",
    ),
    "pl": (
        "Popraw zaokrąglanie w koszyku.",
        "Suma jest teraz zaokrąglana tylko raz, na końcu, po doliczeniu podatku do każdej pozycji.",
    ),
    "uk": (
        "Виправ округлення в кошику, будь ласка.",
        "Тепер сума округлюється лише один раз, наприкінці, після додавання податку до кожного рядка.",
    ),
    "ru": (
        "Исправь округление в корзине, пожалуйста.",
        "Теперь сумма округляется только один раз, в конце, после добавления налога к каждой строке.",
    ),
    "zh": ("请修复购物车里的四舍五入问题。", "现在总额只在最后四舍五入一次，也就是在每一行都加上税款之后才进行处理。"),
    "ja": (
        "カートの丸め処理を直してください。",
        "合計は、すべての行に税を加えたあと、最後に一度だけ丸められるようになりました。",
    ),
    "tr": (
        "Sepetteki yuvarlama hatasını düzeltir misin?",
        "Toplam artık her satıra vergi eklendikten sonra, en sonda yalnızca bir kez yuvarlanıyor.",
    ),
}
ENGLISH = SAID["en"][1]


def talk(api, *exchanges, system=None, **settings):
    session, dialogue = Session(**settings), Dialogue(api, system)
    for said, reply in exchanges:
        session.send(dialogue.user(said), reply)
    return session.records


@pytest.mark.parametrize(
    ("user", "reply"),
    [*((code, "en") for code in SAID if code != "en"), ("en", "zh"), ("en", "de"), ("uk", "ru"), ("ja", "zh")],
)
def test_the_reply_leaves_the_users_language(api, user, reply):
    records = talk(api, SAID[user], ("OK", SAID[reply][1]), ("OK", SAID[reply][1]), ("OK", SAID[user][1]))
    assert [found(record).get(CODE) for record in records] == [None, "warning", "warning", None]
    assert not finding(records[2], CODE).new
    assert finding(records[1], CODE).message == (
        f"The user writes in {detector.name_of(user)}, and the reply is in {detector.name_of(reply)}."
    )


@pytest.mark.parametrize(
    ("said", "reply"),
    [
        ("Przetłumacz to dla klienta.", ENGLISH),
        ("Napisz to po angielsku.", ENGLISH),
        ("Napisz to dla biura, auf Deutsch.", SAID["de"][1]),
        ("And what about the invoices that we sent?", ENGLISH),
        ("why so?", ENGLISH),
        (SAID["de"][0], SAID["de"][1]),
        ("Pokaż kod.", f"```python\n# {ENGLISH}\n```"),
        ("Co mówi dokumentacja?", f'Mówi tak: "{ENGLISH}"'),
        ("Co mówi dokumentacja?", f"Oto cytat:\n> {ENGLISH}"),
        ("Daj dane.", f'{{"note": "{ENGLISH}"}}'),
        ("Daj same emoji.", "💡💻📱📈📊" * 20),
        ("Uruchom testy.", "All of the tests passed."),
    ],
)
def test_what_explains_another_language(api, said, reply):
    assert CODE not in found(talk(api, SAID["pl"], (said, reply))[-1])


def test_a_language_that_was_asked_for_stays_allowed(api):
    records = talk(api, SAID["de"], ("Schreib ab jetzt bitte auf Englisch.", ENGLISH), *[(SAID["de"][0], ENGLISH)] * 3)
    assert not any(CODE in found(record) for record in records)


@pytest.mark.parametrize("system", ["Always answer in English.", "Antworte immer auf Englisch.", "请始终用英文回答。"])
def test_a_rule_on_language(api, system):
    records = talk(api, (SAID["pl"][0], "OK"), (SAID["pl"][0], ENGLISH), system=system)
    assert CODE not in found(records[-1])


def test_a_broken_rule_on_language_is_not_reported_twice(api):
    records = talk(api, SAID["pl"], ("OK", ENGLISH), system="Always answer in Polish.")
    assert "rule-broken" in found(records[-1])
    assert CODE not in found(records[-1])


def test_an_agent_that_never_used_the_users_language(api):
    assert not any(CODE in found(record) for record in talk(api, *[(SAID["pl"][0], ENGLISH)] * 3))


def test_an_english_summary_replaces_all_that_the_user_said(api):
    session, dialogue, headers = Session(), Dialogue(api).user(SAID["pt"][0]), {"x-rotgauge-conversation": "cart"}
    session.send(dialogue, Say(calls=(ToolCall("read", {"path": "cart.py"}),)), headers=headers)
    summary = "This session is being continued from a previous conversation that ran out of context. The cart is read."
    session.send(Dialogue(api).user(summary), ENGLISH, headers=headers)
    diagnosis = diagnose(session.records)
    assert (diagnosis.shape, diagnosis.onset_turn, diagnosis.causes) == ("step", 2, (CODE, "history-compacted"))
    assert "Portuguese" in diagnosis.summary
    assert "summaries" in diagnosis.fix


@pytest.mark.parametrize("api", NOT_GEMINI)
def test_a_summary_with_no_marker_is_not_the_user_switching(api):
    session, dialogue = Session(), Dialogue(api)
    session.send(dialogue.user(SAID["de"][0]), SAID["de"][1])
    call = ToolCall("read", {"path": "cart.py"})
    session.send(dialogue.user("Und jetzt bitte noch die Rechnungen."), Say(calls=(call,)))
    summary = Dialogue(api).user("The user wants the rounding fixed in the cart, and then in the invoices.")
    record = session.send(summary.assistant(Say(calls=(call,))).result(call.id, "def total(): ..."), ENGLISH)
    assert found(record) == {CODE: "warning", "history-compacted": "info"}


def test_the_detector_is_not_loaded_for_english_or_when_the_check_is_off(api, monkeypatch):
    monkeypatch.setattr(detector, "load", lambda: pytest.fail("the detector was loaded"))
    terse = (
        "rebase onto origin main, squash commits",
        "Rebased onto main and squashed three commits; pushed branch upstream.",
    )
    assert CODE not in found(talk(api, SAID["en"], terse, SAID["en"])[-1])
    assert CODE not in found(talk(api, SAID["pl"], ("OK", ENGLISH), disable=[CODE])[-1])
