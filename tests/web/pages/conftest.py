"""One Chromium and one demo for all the tests of the pages."""

from types import SimpleNamespace

import pytest
from playwright.sync_api import sync_playwright

from rotgauge.cli.demo.stage import SCENES, staged
from rotgauge.settings import Settings

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


# Playwright keeps an event loop running on this thread, so it must end before other tests call `asyncio.run`.
@pytest.fixture(scope="package")
def browser(program):
    path = program("chromium")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path, args=QUIET)
        yield chromium
        chromium.close()


@pytest.fixture(scope="package")
def demo():
    """The demo's traffic in a running proxy: `url`, and `outcomes` by agent. Tests only read it."""
    with staged(Settings(port=0, capture="full")) as stage:
        yield SimpleNamespace(url=stage.url, outcomes={scene.agent: stage.play(scene) for scene in SCENES})


@pytest.fixture
def visit(browser):
    """Opens a URL. The test fails if the page breaks its policy, throws, or asks another origin for anything."""
    contexts, faults = [], []

    def visit(url, *, width=1280, scheme="light", **options):
        contexts.append(browser.new_context(viewport={"width": width, "height": 900}, color_scheme=scheme, **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(15_000)
        own = ("/".join(url.split("/")[:3]) + "/", "data:")

        def admit(route):
            if route.request.url.startswith(own):
                return route.continue_()
            faults.append(route.request.url)
            return route.abort()

        page.route("**/*", admit)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.goto(url)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert faults == []
