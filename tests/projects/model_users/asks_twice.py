"""Asks the pilot twice. Arguments: the settings as JSON, and the folder that it shares with the test."""

import asyncio
import json
import pathlib
import sys

from pytest_agentqa.core.settings import Settings
from pytest_agentqa.llm import RunModels


async def main():
    models = RunModels(Settings(**json.loads(sys.argv[1])), {}, lambda: pathlib.Path(sys.argv[2]))
    for _ in range(2):
        await models.get("pilot").complete([{"role": "user", "content": "Hello"}])


asyncio.run(main())
