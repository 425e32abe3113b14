"""What the tests in a real browser share."""

import os
import shutil
from contextlib import contextmanager

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
HOSTILE = [
    "</script><b id=injected>",
    "<!--<script>",
    "[bold]",
    "\x1b[31mred",
    "\u202egnirts",
    "=1+1",
    "<img id=injected src=x.png>",
    "\"'&amp;{{ 7*7 }}`",
    "__proto__",
]
# The texts that reach past the window, or past a box that hides or scrolls what does not fit.
CUT_OFF = """() => {
  const found = [], walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), range = new Range();
  while (walker.nextNode()) {
    const text = walker.currentNode;
    range.selectNode(text);
    const { width, left, right } = range.getBoundingClientRect();
    if (!width || text.parentElement.closest(".unseen")) continue;
    let cut = left < 0 || right > document.documentElement.clientWidth + 1;
    for (let box = text.parentElement; box !== document.body; box = box.parentElement) {
      const confines = box.matches("td, th, section") || getComputedStyle(box).overflowX !== "visible";
      cut ||= confines && right > box.getBoundingClientRect().right + 1;
    }
    if (cut) found.push(text.data);
  }
  return found;
}"""


@contextmanager
def chromium():
    path = os.environ.get("DWENV_CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("no browser: put chromium on PATH, or give its path in DWENV_CHROMIUM")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=FLAGS)
        yield browser
        browser.close()


def axe_findings(page):
    return [(found["id"], found["nodes"][0]["html"]) for found in Axe().run(page).response["violations"]]
