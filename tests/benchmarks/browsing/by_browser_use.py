"""browser-use with its fastest settings. It runs in an environment of its own."""

import asyncio
from contextlib import suppress

import clock
import psutil
from browser_use import Agent, Browser, ChatOpenAI

NO_WAITS = dict.fromkeys(
    ["minimum_wait_page_load_time", "wait_for_network_idle_page_load_time", "wait_between_actions"], 0
)
OFFLINE = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


async def main():
    browser = Browser(
        executable_path=clock.BROWSER,
        args=OFFLINE,
        chromium_sandbox=False,
        headless=True,
        viewport={"width": 1280, "height": 720},
        enable_default_extensions=False,
        highlight_elements=False,
        keep_alive=True,
        **NO_WAITS,
    )
    await browser.start()
    agent = Agent(
        task=f"{clock.JOURNEY.task} Confirm: {clock.JOURNEY.criterion}",
        llm=ChatOpenAI(model="pilot", base_url=clock.MODEL_URL, api_key="unused"),
        browser=browser,
        initial_actions=[{"navigate": {"url": clock.URL, "new_tab": False}}],
        register_done_callback=lambda history: clock.stop(history.is_successful()),
        flash_mode=True,
        use_vision=False,
        use_judge=False,
        max_actions_per_step=10,
    )
    clock.start()
    await agent.run(max_steps=12)
    started = psutil.Process().children(recursive=True)
    await browser.kill()
    # Where the executable is a wrapper script, that ends only the wrapper.
    for each in started:
        with suppress(psutil.NoSuchProcess):
            each.kill()


asyncio.run(main())
