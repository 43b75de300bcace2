"""What the model layer leaves in the user's process: nothing."""

import subprocess
import sys

from support.provider_mocks import PROVIDERS, Say
from support.provider_mocks import provider_fixture as provider_fixture

SCRIPT = """
import asyncio, gc, os, sys, threading, warnings
from pytest_agentqa.core.settings import Settings
from pytest_agentqa.llm import RunModels

url, port = sys.argv[1], int(sys.argv[2])
importers, strays = set(), []

def watch(event, arguments):
    if event == "import" and arguments[0] == "litellm._logging":
        importers.add(threading.current_thread())
    if event in ("socket.connect", "socket.getaddrinfo"):
        address = arguments[1] if event == "socket.connect" else arguments
        if address[:2] != ("127.0.0.1", port):
            strays.append(address)
            raise OSError("not this test's server")

async def main():
    for model in sys.argv[3:]:
        models = RunModels(Settings(model=model, model_base_url=url, model_key_env="KEY"), {"KEY": "k"}, None)
        assert models.has("pilot") and models.get("pilot").name == model
        assert importers or "litellm" not in sys.modules
        assert (await models.get("pilot").complete([{"role": "user", "content": "Hello"}])).text == "Hi"
        await models.close()
        assert len(asyncio.all_tasks()) == 1

sys.addaudithook(watch)
before = dict(os.environ), list(warnings.filters)
asyncio.run(main())
gc.collect()
assert set(os.environ.items()) == set(before[0].items()), os.environ.keys() ^ before[0].keys()
assert warnings.filters == before[1]
assert importers and threading.main_thread() not in importers
assert not strays, strays
"""


def test_litellm_is_loaded_late_and_leaves_no_trace(provider, tmp_path):
    (tmp_path / ".env").write_text("FROM_DOT_ENV=1\n")
    provider.will(Say("Hi", signature="c2lnbmVk"))
    command = [sys.executable, "-W", "error", "-c", SCRIPT, provider.url, str(provider.server_port), *PROVIDERS]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert (done.stderr, done.stdout, done.returncode) == ("", "", 0)
