"""No child process survives, even one that ignores SIGTERM and the end of its input."""

import asyncio
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from pytest_agentqa.process import ChildProcess, run

STUBBORN = "trap '' TERM; sleep 60 & trap 'touch warned' TERM; echo $$ $!; while :; do wait; done"


def is_running(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    return False


def assert_all_end(pids):
    deadline = time.monotonic() + 20
    while any(map(is_running, pids)) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert pids and not any(map(is_running, pids))


def test_a_killed_parent_leaves_a_watchdog_that_warns_and_then_kills(tmp_path):
    script = Path(__file__).parents[1] / "apps/process_parent.py"
    with subprocess.Popen([sys.executable, script, STUBBORN], cwd=tmp_path, stdout=subprocess.PIPE) as parent:
        pids = parent.stdout.readline().split()
        parent.kill()
    assert_all_end(pids)
    assert (tmp_path / "warned").exists()


@pytest.mark.asyncio
async def test_a_stop_that_is_cancelled_still_kills(tmp_path):
    child = ChildProcess(scope="descendants", grace=600)
    await child.start(STUBBORN, cwd=tmp_path, env=os.environ)
    pids = (await child.stdout.readline()).split()
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(child.stop(), 0.1)
    await child.exited.wait()
    assert_all_end(pids)


@pytest.mark.asyncio
@pytest.mark.parametrize("scope", ["group", "daemons"])
async def test_the_scope_says_whether_a_daemon_is_left_running(tmp_path, scope):
    starter = "import subprocess; print(subprocess.Popen(['sleep', '60'], start_new_session=True).pid)"
    argv = [sys.executable, "-S", "-c", starter]
    ended = await run(argv, cwd=tmp_path, env=os.environ, stdin=Path(os.devnull), seconds=60, scope=scope)
    assert ended.exit_code == 0
    if scope == "group":
        assert is_running(ended.stdout)
        psutil.Process(int(ended.stdout)).kill()
    assert_all_end([ended.stdout])
