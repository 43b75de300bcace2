"""The three apps. Each run of a suite gets its app newly started, with the same data."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import psutil

HERE = Path(__file__).resolve().parent
USER, PASSWORD = "ada", "Xk29-plum-tree"
GITEA_SETTINGS = """
RUN_MODE = prod
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 10000
[security]
INSTALL_LOCK = true
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def serving(command, port, **options):
    """Gives the server's process and its address."""
    with tempfile.TemporaryFile("w+") as log, psutil.Popen(command, stdout=log, stderr=log, **options) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.05)
            else:
                log.seek(0)
                raise SystemExit(f"{command} exited:\n{log.read()}")
            yield server, f"http://127.0.0.1:{port}"
        finally:
            if server.poll() is None:
                server.terminate()


class PythonApp:
    def __init__(self, scratch, options):
        self.scratch = scratch

    def running(self):
        port, environment = free_port(), os.environ | {"ADMIN_PASSWORD": PASSWORD}
        return serving([sys.executable, HERE / self.program, str(port)], port, env=environment, cwd=self.scratch)


class Board(PythonApp):
    program, login, user = "board/server.py", "/login", USER

    def __init__(self, scratch, options):
        super().__init__(scratch, options)
        if not (HERE / "board/node_modules").exists():
            subprocess.run(["npm", "install"], cwd=HERE / "board", check=True)
        subprocess.run(["npm", "run", "--silent", "build"], cwd=HERE / "board", check=True)


class Django(PythonApp):
    program, login, user = "bookshop.py", "/admin/login/?next=/admin/", "admin"


class Gitea:
    login, user = "/user/login", USER

    def __init__(self, scratch, options):
        if not (found := shutil.which(options.gitea)):
            raise SystemExit(f"There is no {options.gitea}. Install Gitea (conda-forge has it), or pass --gitea PATH.")
        self.program = Path(found).resolve()
        # Its git hooks hold their own paths, so each copy of the data goes back to one place.
        self.home, self.seeded = scratch / "gitea", scratch / "gitea-seeded"
        path = os.pathsep.join([str(self.program.parent), os.environ["PATH"]])
        self.options = {"env": {"PATH": path, "HOME": self.home, "GITEA_WORK_DIR": self.home}, "cwd": self.home}
        if os.geteuid() == 0:  # Gitea must not run as root.
            self.options |= {"user": "nobody", "env": self.options["env"] | {"USER": "nobody"}}
            scratch.chmod(0o711)
        self._configure()
        account = ["--username", USER, "--password", PASSWORD, "--email", "ada@example.com"]
        for command in (["migrate"], ["admin", "user", "create", *account, "--must-change-password=false"]):
            subprocess.run([self.program, *command], check=True, stdout=subprocess.DEVNULL, **self.options)
        with self._serving() as (_, url):
            self._seed(url)
        shutil.copytree(self.home, self.seeded)

    def running(self):
        shutil.rmtree(self.home)
        shutil.copytree(self.seeded, self.home)
        return self._serving()

    def _serving(self):
        return serving([self.program, "web"], self._configure(), **self.options)

    def _configure(self):
        (self.home / "custom/conf").mkdir(parents=True, exist_ok=True)
        (self.home / "custom/conf/app.ini").write_text(GITEA_SETTINGS.format(port=(port := free_port())))
        if "user" in self.options:
            for path in (self.home, *self.home.rglob("*")):
                shutil.chown(path, self.options["user"])
        return port

    def _seed(self, url):
        with httpx.Client(base_url=f"{url}/api/v1/", auth=(USER, PASSWORD), timeout=60, trust_env=False) as client:

            def post(path, **fields):
                return client.post(path, json=fields).raise_for_status().json()

            for name in ("harbour", "sandbox"):
                post("user/repos", name=name, description=f"Notes on the {name}", auto_init=True, license="MIT")
            repository = f"repos/{USER}/harbour"
            bug = post(f"{repository}/labels", name="bug", color="#ee0701")["id"]
            spring = post(f"{repository}/milestones", title="Spring refit")["id"]
            for at, thing in enumerate(["buoy", "crane", "ferry", "pier", "ramp", "winch", "lock", "beacon"]):
                fields = {"labels": [bug] * (at < 2), "milestone": spring if at < 3 else 0, "closed": at > 5}
                post(f"{repository}/issues", title=f"Repair the {thing}", body=f"The {thing} is rusty.", **fields)
            post(f"{repository}/issues/1/comments", body="Parts are ordered")
            post(f"{repository}/branches", new_branch_name="winter")
            post(f"{repository}/releases", tag_name="v1.0", name="First tide", body="The harbour is open.")
            post(f"repos/{USER}/sandbox/issues", title="Talk here")


APPS = {"board": Board, "django": Django, "gitea": Gitea}
