"""The model layer in a process of its own: it leaves nothing behind, and shares its caps with other processes."""

import asyncio
import json
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support.provider_mocks import HELLO, PROVIDERS, Say
from support.provider_mocks import provider_fixture as provider_fixture

PROJECTS = Path(__file__).parents[1] / "projects"


@pytest.mark.slow
def test_litellm_is_loaded_late_and_leaves_no_trace(provider, tmp_path, monkeypatch):
    monkeypatch.delenv("TIKTOKEN_CACHE_DIR", raising=False)
    (tmp_path / ".env").write_text("FROM_DOT_ENV=1\n")
    provider.will(Say("Hi", thinks=True))
    command = [
        sys.executable,
        "-W",
        "error",
        PROJECTS / "model_users/leaves_no_trace.py",
        provider.url,
        str(provider.server_port),
        *PROVIDERS,
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert (done.stderr, done.stdout, done.returncode) == ("", "", 0)


@pytest.mark.slow
def test_another_process_shares_the_cap_and_limits_and_its_death_frees_its_share(provider):
    shared = {"model": "openai/local", "model_base_url": provider.url, "budget_tokens": 9000, "requests_per_minute": 3}
    provider.will(Say("Hi", tokens=(10, 8000)), Say(delay=60), Say("Hi"))

    async def use(models):
        call = asyncio.create_task(models.get("pilot").complete(HELLO))
        await asyncio.sleep(0.2)
        assert len(provider.seen) == 2
        worker.kill()
        await asyncio.wait_for(call, 30)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(models.get("pilot").complete(HELLO), 0.2)

    command = [sys.executable, PROJECTS / "model_users/asks_twice.py", json.dumps(shared), provider.folder]
    with subprocess.Popen(command) as worker:
        try:
            while len(provider.seen) < 2:
                assert worker.poll() is None
                time.sleep(0.02)
            provider.run(use, **shared)
        finally:
            worker.kill()
    assert provider.seen[2].body["max_tokens"] < 1000
