"""The manual's links lead somewhere, from its own pages and from the files that name a page."""

import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def anchors(page):
    """The ids that GitHub gives the page's headings."""
    parsed = tokens(page)
    headings = [parsed[i + 1].content for i, token in enumerate(parsed) if token.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    spans = [span for token in tokens(page) for span in token.children or ()]
    targets = [span.attrs.get("href") or span.attrs.get("src") for span in spans]
    return [target for target in targets if target and "://" not in target]


def resolves(link, page):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_relative_link_resolves(page):
    assert [link for link in links(page) if not resolves(link, page)] == []


def test_a_missing_page_or_anchor_is_noticed(tmp_path):
    page = tmp_path / "a.md"
    page.write_text("## The `x` flag\n\n[a](#the-x-flag) [b](#y) [c](b.md) `[d](c.md)`\n\n```sh\n# y\n```\n")
    assert {link: resolves(link, page) for link in links(page)} == {"#the-x-flag": True, "#y": False, "b.md": False}


def test_the_readme_links_to_every_page():
    assert {f"docs/{page.name}" for page in PAGES[1:]} - set(links(PAGES[0])) == set()


def test_the_pages_that_deployment_files_name_exist():
    text = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "deploy").rglob("*.yml"))
    named = set(re.findall(r"docs/[\w-]+\.md(?:#[\w-]+)?", text))
    assert named
    assert [link for link in named if not resolves(link, PAGES[0])] == []
