"""Asks each model once, and fails if the process was changed. Arguments: the server's address and port, and the models."""

import asyncio
import gc
import os
import sys
import threading
import warnings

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
