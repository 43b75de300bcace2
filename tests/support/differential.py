"""Asks our targets and their exported Playwright locators for the same elements, and lists where they disagree."""

import json
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from pytest_agentqa.tools.browser.export import helpers, selector_engine
from pytest_agentqa.tools.browser.export.code import Code
from pytest_agentqa.tools.browser.page.cards import is_card
from pytest_agentqa.tools.browser.page.durable import Namer
from pytest_agentqa.tools.browser.page.reader import page_script
from pytest_agentqa.tools.browser.page.targets import Finder, written
from pytest_agentqa.tools.browser.page.tree import CONTROLS, ITEMS, MESSAGES, Node, Snapshot

API = 'window[Symbol.for("agentqa")]'


@contextmanager
def plain_page():
    with sync_playwright() as playwright:
        playwright.selectors.register("qa", selector_engine())
        found = shutil.which("chromium-headless-shell") or shutil.which("chromium")
        page = playwright.chromium.launch(executable_path=found).new_page()
        page.add_init_script(page_script())
        yield page


def differences(page):
    """How many elements were compared, and the targets on which the two disagree."""
    facts = json.loads(page.evaluate(f"{API}.call('look', '{{\"selectors\": []}}')"))
    snapshot = Snapshot(page.url, "", Node(["", 0, {}, facts["tree"]], facts["document"]))
    named = CONTROLS | ITEMS | MESSAGES | {"heading", "dialog", "img"}
    nodes = [node for node in snapshot.nodes if (node.role in named or is_card(node)) and not node.within("aside")]
    nodes = [node for node in nodes if node.within("modal")] or nodes
    compared, found = 0, []
    for node in nodes:
        target = Namer(snapshot, []).for_action(node)
        if Finder(snapshot, exact=True).find(target) != [node]:
            continue
        compared += 1
        locator = eval(f"usable({Code().locator(written(target))})", vars(helpers) | {"page": page})
        # A click on the words inside something that has no role reaches it, and a card may have a wrapper.
        is_same = f"""(all, [id, loosely]) => all.map((one) => one === {API}.element(id) ||
            (loosely && ({API}.element(id).contains(one) || one.textContent === {API}.element(id).textContent)))"""
        if (same := locator.evaluate_all(is_same, [node.id, node.role in ("", "clickable")])) != [True]:
            found.append(f"{written(target)} finds {same}")
        elif node.text and not helpers.shown(locator, node.text).count() and node.role != "clickable":
            found.append(f"{written(target)} does not say {node.text!r}")
    return compared, found
