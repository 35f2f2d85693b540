"""The system's Chromium, signed in to a server's dashboard."""

from contextlib import contextmanager
from urllib.request import urlopen

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

from tests.servers import need

MARKUP = "<img src=x onerror=alert(1)><b>&amp;"


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=need("chromium"))


def new_context(browser, api, **options):
    return browser.new_context(base_url=str(api.base_url), locale="en-GB", **options)


def sign_in(page, key, path="/"):
    page.goto(f"/#{path}")
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")
    page.locator("#user:not(:empty)").wait_for()
    page.locator("main[aria-busy=false]").wait_for()
    return page


def card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def pixels(canvas):
    """[height, width, RGBA]"""
    return np.array(Image.open(urlopen(canvas.evaluate("(canvas) => canvas.toDataURL()"))))
