"""Offline Chromium, driven only by keyboard, mouse and touch events."""

import os
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright
from samples import skip_outside_ci

INJECTION_PAYLOAD = '</script><img src=x onerror="window.broken=1">'
VIEWPORT_WIDTHS = (1280, 400)
MAX_TAB_PRESSES = 150
DISABLED_FEATURES = ["background-networking", "component-update", "sync", "quic", "gpu"]
# Lists the elements that overflow the viewport or that scroll horizontally.
FIND_OVERFLOW_SCRIPT = """[...document.querySelectorAll('main *')]
    .filter((element) => element.getBoundingClientRect().right > innerWidth
        || element.matches('.frame') && element.scrollWidth > element.clientWidth + 1)
    .map((element) => element.className || element.tagName)"""


@contextmanager
def start_browser():
    """Yield a context manager that opens a file, and fails on a console error, an HTTP request or overflow."""
    if not (
        executable_path := os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    ):
        skip_outside_ci("no Chromium found: install it, or set CHROMIUM to its path")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=executable_path, args=[f"--disable-{feature}" for feature in DISABLED_FEATURES]
        )

        @contextmanager
        def open_file(path, width=1280, ready_selector="body[data-ready]"):
            page = browser.new_page(viewport={"width": width, "height": 900}, offline=True, has_touch=True)
            errors = []
            page.on("console", lambda message: message.type == "error" and errors.append(message.text))
            page.on("pageerror", lambda error: errors.append(error))
            page.on("request", lambda request: request.url.startswith("http") and errors.append(request.url))
            page.goto(path.as_uri())
            page.wait_for_selector(ready_selector, timeout=60_000)
            yield page
            assert not errors and not page.evaluate("window.broken") and not page.query_selector("img")
            assert not (overflowing := page.evaluate(FIND_OVERFLOW_SCRIPT)), overflowing
            page.close()

        yield open_file


def press_tab_until_focused(page, locator):
    for _ in range(MAX_TAB_PRESSES):
        if locator.evaluate("(element) => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"{locator} has no focus after {MAX_TAB_PRESSES} Tab presses")


def press_control(page, locator, input_method):
    """Activate `locator` with `input_method`: "keyboard", "mouse" or "touch"."""
    if input_method == "keyboard":
        press_tab_until_focused(page, locator)
        page.keyboard.press("Space")
    else:
        (locator.click if input_method == "mouse" else locator.tap)()


def resize_viewport(page, width):
    page.set_viewport_size({"width": width, "height": 900})
    page.wait_for_timeout(200)
    page.wait_for_function(f"() => {FIND_OVERFLOW_SCRIPT}.length === 0", timeout=60_000)


def send_swipe(page, *paths):
    """Dispatch a touch gesture with one simultaneous touch point for each of `paths`, a list of (x, y) points."""
    send_command = page.context.new_cdp_session(page).send
    for step, points in enumerate(zip(*paths, strict=True)):
        touch_points = [{"x": x, "y": y, "id": touch_id} for touch_id, (x, y) in enumerate(points)]
        send_command(
            "Input.dispatchTouchEvent", {"type": "touchMove" if step else "touchStart", "touchPoints": touch_points}
        )
    send_command("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
