"""The web server of `agentqa view`. Its routes only read, and the only files that they send are trials' artifacts."""

import asyncio
import json
import mimetypes
import secrets
from collections.abc import AsyncIterator
from functools import lru_cache
from pathlib import Path

from sse_starlette import EventSourceResponse
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route

from pytest_agentqa.core.data import Json
from pytest_agentqa.core.errors import UsageError
from pytest_agentqa.reports.page import REPORT_SCRIPTS, page, title_of
from pytest_agentqa.reports.page.payload import PICTURE_TYPES, summary_of
from pytest_agentqa.reports.runs import StoredRun, runs_of
from pytest_agentqa.reports.viewer.history import MOST_RUNS
from pytest_agentqa.reports.viewer.project_files import ProjectFiles
from pytest_agentqa.reports.viewer.run_reader import RunReader

_POLL_SECONDS = 0.4
_NO_KEY = "Open the whole address that `agentqa view` printed."
_UNDER_WAY = {"verdict": "RUNNING", "tone": "running", "title": "Under way"}
_HEADERS = {
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Viewer:
    def __init__(self, root: Path, files: ProjectFiles) -> None:
        self._root = root
        self._files = files
        self.home = f"/{secrets.token_urlsafe(16)}/"
        """Other users of this computer can reach the port, but can't guess this path."""
        routes = [
            Route("/", self._home),
            Route("/events", self._home_events),
            Route("/recording", self._recording),
            Route("/dataset", self._dataset),
            Route("/runs/{run}/", self._report),
            Route("/runs/{run}/events", self._report_events),
            Route("/runs/{run}/trials/{trial}/artifacts/{name}", self._artifact),
        ]
        self.app = Starlette(
            routes=[Mount(self.home, routes=routes), Route("/", lambda request: PlainTextResponse(_NO_KEY, 403))],
            # Else any web page could read the runs, by pointing a name of its own at this computer.
            middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])],
            exception_handlers={UsageError: lambda request, error: PlainTextResponse(str(error), 422, _HEADERS)},
        )

    def _home(self, request: Request) -> Response:
        data = {"project": self._root.name, "runs": self._runs(), **self._files.listing()}
        return _page(f"Agent QA: {self._root.name}", "home.js", data)

    def _recording(self, request: Request) -> Response:
        if not (data := self._files.recording(request.query_params.get("path", ""))):
            raise HTTPException(404, "There is no such recording.")
        return _page(f"Recording: {data['name']}", "recording.js", data)

    def _dataset(self, request: Request) -> Response:
        if not (data := self._files.dataset(request.query_params.get("path", ""))):
            raise HTTPException(404, "There is no such dataset.")
        return _page(f"Dataset: {data['name']}", "dataset.js", data)

    async def _home_events(self, request: Request) -> Response:
        async def changes() -> AsyncIterator[str]:
            sent = None
            while True:
                if (runs := await asyncio.to_thread(self._runs)) != sent:
                    yield json.dumps(sent := runs)
                await asyncio.sleep(2 * _POLL_SECONDS)

        return EventSourceResponse(changes(), headers=_HEADERS)

    def _report(self, request: Request) -> Response:
        summary, trials = RunReader(self._folder(request)).read()
        data = {"run": summary, "trials": trials, "pictures": {}, "served": True}
        return HTMLResponse(page(title_of(summary), REPORT_SCRIPTS, data), headers=_HEADERS)

    def _report_events(self, request: Request) -> Response:
        return EventSourceResponse(_updates(RunReader(self._folder(request))), headers=_HEADERS)

    def _artifact(self, request: Request) -> Response:
        trials = self._folder(request).resolve() / "trials"
        path = trials / request.path_params["trial"] / "artifacts" / request.path_params["name"]
        if "\0" in str(path) or path.resolve() != path or not path.is_file():
            raise HTTPException(404)
        media_type = mimetypes.guess_type(path.name)[0]
        if media_type in PICTURE_TYPES:
            return FileResponse(path, media_type=media_type, headers=_HEADERS)
        # A download from the app under test may be a page, which must not run here.
        return FileResponse(path, media_type="application/octet-stream", filename=path.name, headers=_HEADERS)

    def _folder(self, request: Request) -> Path:
        for run in runs_of(self._root):
            if run.record.id == request.path_params["run"]:
                return run.folder
        raise HTTPException(404, "There is no such run.")

    def _runs(self) -> list[Json]:
        listed = []
        for run in runs_of(self._root)[:MOST_RUNS]:
            state = _UNDER_WAY if run.active else _ended(run.folder, run.record.id)
            listed.append({"id": run.record.id, "started": run.record.started * 1000, "groups": [], **state})
        return listed


def _page(title: str, script: str, data: Json) -> Response:
    return HTMLResponse(page(title, ("viewer.js", script), data), headers=_HEADERS)


@lru_cache(maxsize=2 * MOST_RUNS)
def _ended(folder: Path, run_id: str) -> Json:
    """`run_id` tells the runs of a reused folder apart."""
    try:
        summary = summary_of(run) if (run := StoredRun.at(folder).report()) else RunReader(folder).read()[0]
    except UsageError:
        return {"verdict": "NOT_VERIFIED", "tone": "error", "title": "It left no readable report"}
    return {key: summary[key] for key in ("verdict", "tone", "title", "groups")}


async def _updates(reader: RunReader) -> AsyncIterator[str]:
    sent: dict[str, Json] = {}
    while True:
        summary, trials = await asyncio.to_thread(reader.read)
        changed = [trial for trial in trials if sent.get(trial["id"]) != trial]
        sent = {trial["id"]: trial for trial in trials}
        if changed or summary["verdict"] != "RUNNING":
            update = {"run": summary, "trials": changed, "order": list(sent)}
            yield json.dumps(update | {"ended": summary["verdict"] != "RUNNING"})
        if summary["verdict"] != "RUNNING":
            return
        await asyncio.sleep(_POLL_SECONDS)
