"""Starts its arguments as a ChildProcess, passes on the first line of its output, and waits to be killed."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

from pytest_agentqa.process import ChildProcess


async def main():
    child = ChildProcess(scope="descendants", grace=1)
    await child.start(sys.argv[1], cwd=Path.cwd(), env=os.environ, stdin=subprocess.PIPE)
    print((await child.stdout.readline()).decode(), end="", flush=True)
    await asyncio.Event().wait()


asyncio.run(main())
