"""Headless Chromium, for the tests and the benchmark of the review page."""

import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def chromium():
    """Start the browser that is on PATH, or skip the test."""
    if not (path := shutil.which("chromium")):
        pytest.skip("no chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=_FLAGS)
        yield browser
        browser.close()


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def save(page, folder):
    """Save the table, and move the download into the folder."""
    with page.expect_download() as download:
        page.keyboard.press("s")
    download.value.save_as(path := Path(folder, download.value.suggested_filename))
    return path
