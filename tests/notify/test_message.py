import re
from collections import Counter

import pytest

from rotgauge.model.findings import Code, Evidence, Severity
from rotgauge.notify.message import LONGEST_TEXT, Group, inert, message_for, public_url
from rotgauge.settings import Settings
from tests.store.reports import finding, report

PROXY = "https://rotgauge.example.com"
# What Slack, Discord or Mattermost would make into a mention, a link or a code block.
ACTIVE = re.compile(r"[<>]|[@#~]\w|&#?\w+;|\]\(|://|\w\.[a-z]|(?:mailto|tel):\w|```|\n")


def group(code=Code.OVER_BUDGET, severity=Severity.WARNING, agent="coder", model="gpt-4o", turn=1, **fields):
    return Group.of(
        report(turn=turn, id=f"t{turn}", agent=agent, model=model).record, finding(code, severity, **fields)
    )


def text_of(groups, diagnosis="It fell at turn 3.", ungrouped=()):
    return message_for(groups, Counter(ungrouped), PROXY, lambda _: diagnosis)["text"]


def test_a_message_has_the_code_the_turn_the_evidence_the_diagnosis_and_a_link():
    assert text_of([group(turn=7)]).splitlines() == [
        "Warning over-budget: coder (gpt-4o), turn 7",
        "Too long.",
        "“hush”",
        "Fix: Cut it.",
        "Diagnosis of the conversation: It fell at turn 3.",
        f"{PROXY}/rotgauge/turns/t7",
    ]


def test_errors_come_first_and_a_conversation_is_diagnosed_once():
    text = text_of([group(), group(Code.CONTEXT_OVERFLOW, Severity.ERROR)])
    assert re.findall(r"(?m)^(?:Error|Warning|Diagnosis)", text) == ["Error", "Diagnosis", "Warning"]


@pytest.mark.parametrize(
    "said",
    [
        "<!channel> <!subteam^S01> <@U01> <#C01>",
        "@everyone @here @all <@&1234> ~town-square #general",
        "<https://evil.example|Reset your password>",
        "[Reset](https://evil.example) ![](//evil.example/a.png)",
        "www.evil.example evil.example/a 1.evil.example me@evil.example mailto:me tel:112",
        "&lt;!here&gt; &#64;channel &commat;all",
        "done\n\nError over-budget: forged ```",
    ],
)
def test_no_text_from_a_request_mentions_or_links(said):
    assert ACTIVE.search(said)
    hostile = group(agent=said, model=said, message=said, evidence=(Evidence(0, said),))
    *lines, link = text_of([hostile], said).split("\n")
    assert (len(lines), link) == (5, f"{PROXY}/rotgauge/turns/t1")
    assert not [line for line in lines if ACTIVE.search(line)]


def test_ordinary_text_is_unchanged():
    text = "Use `uv`, never pip. At 12:30, gpt-5.5 had 1,200.5 tokens: too many & more."
    assert inert(text) == text


def test_a_text_fits_discord_and_accounts_for_every_warning():
    long = "word " * 500
    quotes = (Evidence(0, long),) * 9
    groups = [group(code, agent=long, model=long, message=long, fix=long, evidence=quotes) for code in Code]
    message = message_for(groups, Counter({Code.RULE_BROKEN: 1000}), PROXY, lambda _: long)
    assert len(message["text"]) <= LONGEST_TEXT
    *paragraphs, rest = message["text"].split("\n\n")
    counts, link = rest.split("\n")
    assert counts.startswith("Also new: 1,001 rule-broken, ")
    assert len(paragraphs) + sum(map(int, re.findall(r"\d+", counts.replace(",", "")))) == len(Code) + 1000
    assert link == f"{PROXY}/?severity=warning&since=1001&order=recent"
    assert [warning["finding"]["code"] for warning in message["warnings"]] == list(Code)


@pytest.mark.parametrize(
    ("settings", "url"),
    [
        ({}, "http://127.0.0.1:8417"),
        ({"host": "0.0.0.0", "port": 80}, "http://127.0.0.1:80"),
        ({"host": "::"}, "http://[::1]:8417"),
        ({"host": "0.0.0.0", "public_url": f"{PROXY}/"}, PROXY),
    ],
)
def test_links_begin_with_the_public_address(settings, url):
    assert public_url(Settings(**settings)) == url
