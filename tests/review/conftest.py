import pytest

from tests.browser import chromium
from tests.review.making import detect


@pytest.fixture(autouse=True)
def talk(tmp_path, monkeypatch):
    """Work in a folder with talk.wav and its detections."""
    monkeypatch.chdir(tmp_path)
    detect("talk.wav")


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def open_page(browser, tmp_path):
    """Open review.html in a new profile, and fail if a script fails or anything else is requested."""
    contexts, faults = [], []

    def opened(**options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda message: faults.append(message.text) if message.type == "error" else None)
        page.on(
            "request", lambda sent: None if sent.url.endswith("/review.html") else faults.append(sent.url)
        )
        page.goto((tmp_path / "review.html").as_uri())
        return page

    yield opened
    for context in contexts:
        context.close()
    assert faults == []
