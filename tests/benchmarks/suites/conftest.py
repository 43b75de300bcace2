"""The Playwright side: one login for each process, which every test's context starts from."""

import os
import secrets

import pytest


@pytest.fixture(scope="session")
def base_url():
    return os.environ["AGENTQA_URL"]


@pytest.fixture(scope="session")
def browser_type_launch_args(browser_type_launch_args):
    return browser_type_launch_args | {"executable_path": os.environ.get("AGENTQA_BROWSER")}


@pytest.fixture(scope="session")
def browser_context_args(browser_context_args, browser):
    with browser.new_context(**browser_context_args) as context:
        page = context.new_page()
        page.goto(os.environ["SUITE_LOGIN"])
        page.get_by_label("Username").fill(os.environ["SUITE_USER"])
        page.get_by_label("Password").fill(os.environ["SUITE_PASSWORD"])
        page.get_by_label("Password").press("Enter")
        page.wait_for_url(lambda url: "login" not in url, wait_until="commit")
        return browser_context_args | {"storage_state": context.storage_state()}


@pytest.fixture
def unique():
    return secrets.token_hex(4)
