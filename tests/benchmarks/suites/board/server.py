"""The task board's backend, with new data each time: `python server.py PORT`."""

import os
import secrets
import sys
from itertools import count, product
from pathlib import Path
from urllib.parse import parse_qs

import uvicorn
from starlette.applications import Starlette
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

HEAD = '<!doctype html><html lang="en"><meta charset="utf-8"><title>Board</title><link rel="stylesheet" href="/static/app.css">'
PAGE = f'{HEAD}<div id="root"></div><script src="/static/app.js"></script>'
LOGIN = f"""{HEAD}<form method="post"><label>Username <input name="username"></label>
<label>Password <input name="password" type="password"></label><button>Log in</button></form>"""
tasks, sessions, ids = {}, set(), count(1)


def add(title, project, priority, done=False, **_):
    task = {"id": next(ids), "title": title, "project": project, "priority": priority, "done": done, "comments": []}
    return tasks.setdefault(task["id"], task)


def seed():
    for at, words in enumerate(product(["Check", "Paint", "Repair", "Wash"], ["buoy", "crane", "ferry", "pier"])):
        task = add(" the ".join(words), "Harbour", ["Low", "Medium", "High"][at % 3], done=at % 5 == 0)
        task["comments"] += ["Parts are ordered", "Waiting for low tide"]
    for title in ("Order rope", "Call the pilot", "Renew the permit"):
        add(title, "Inbox", "Medium")
    add("Dredge the channel", "Archive", "Low")


async def login(request):
    if parse_qs((await request.body()).decode()).get("password") != [os.environ["ADMIN_PASSWORD"]]:
        return HTMLResponse(LOGIN)
    sessions.add(session := secrets.token_hex())
    response = RedirectResponse("/", 303)
    response.set_cookie("session", session, httponly=True)
    return response


def private(path, view, *methods):
    async def guarded(request):
        if request.cookies.get("session") not in sessions:
            return JSONResponse({}, 401) if path.startswith("/api") else RedirectResponse("/login")
        answer = await view(request)
        return HTMLResponse(answer) if isinstance(answer, str) else JSONResponse(answer)

    return Route(path, guarded, methods=methods)


async def page(request):
    return PAGE


async def all_tasks(request):
    if request.method == "POST":
        return add(**await request.json())
    asked = request.query_params
    found = [
        task
        for task in reversed(tasks.values())
        if task["project"] == asked["project"]
        and asked["search"].lower() in task["title"].lower()
        and asked["priority"] in ("Any", task["priority"])
        and asked["state"] in ("All", "Done" if task["done"] else "Open")
    ]
    return sorted(found, key=lambda task: task["title"]) if asked["order"] == "Title" else found


async def one_task(request):
    task = tasks[request.path_params["id"]]
    if request.method == "PATCH":
        task |= await request.json()
    elif request.method == "POST":
        task["comments"].append((await request.json())["text"])
    elif request.method == "DELETE":
        del tasks[task["id"]]
    return task


if __name__ == "__main__":
    seed()
    routes = [
        Route("/login", login, methods=["GET", "POST"]),
        Mount("/static", StaticFiles(directory=Path(__file__).parent / "dist")),
        private("/api/tasks", all_tasks, "GET", "POST"),
        private("/api/tasks/{id:int}", one_task, "GET", "PATCH", "DELETE"),
        private("/api/tasks/{id:int}/comments", one_task, "POST"),
        private("/{path:path}", page, "GET"),
    ]
    uvicorn.run(Starlette(routes=routes), host="127.0.0.1", port=int(sys.argv[1]), log_level="warning")
