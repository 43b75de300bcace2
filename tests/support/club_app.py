"""An app with logins of every kind: members ask, and the chair approves."""

import secrets
from html import escape

from support.servers import Response, redirect

PASSWORD = "canary-pass-word"
TOKEN = "canary-bearer-0123456789"
ENVIRONMENT = {"CLUB_PASSWORD": PASSWORD, "CLUB_TOKEN": TOKEN}
FORM = """<title>Log in</title><input type=search aria-label=Search><h1>Log in</h1>{}<form method=post action=/login>
<label>Name <input name=name></label><label>Password <input type=password name=password></label><button>Go</button></form>"""


def by_form(name, **more):
    return {"form": "/login", "username": name, "password": "{{secret.CLUB_PASSWORD}}"} | more


class Club:
    def __init__(self, site):
        self.site = site
        self.sessions, self.logins, self.requests = {}, [], {}
        site["/"] = self.home
        site["/login"] = FORM.format("")
        site["POST /login"] = self.log_in
        site["POST /__test__/authenticate"] = self.authenticate
        site["/logout"] = self.log_out
        site["/desk"] = self.desk
        site["POST /ask"] = lambda request: self.note(request, "asked")
        site["POST /approve"] = lambda request: self.note(request, "approved")

    def admit(self, name):
        token = secrets.token_hex(12)
        self.sessions[token] = name
        self.logins.append(name)
        return token

    def who(self, request):
        headers = {name.lower(): value for name, value in request.headers.items()}
        if headers.get("authorization") == f"Bearer {TOKEN}":
            return "robot"
        return self.sessions.get(headers.get("cookie", "").partition("club=")[2][:24])

    def log_in(self, request):
        if request.form.get("password") != PASSWORD:
            return FORM.format("<p role=alert>Wrong password</p>")
        return redirect("/", **{"Set-Cookie": f"club={self.admit(request.form['name'])}; Path=/"})

    def authenticate(self, request):
        if request.headers.get("X-Test-Secret") != TOKEN:
            return Response("No test secret", 403)
        return Response("{}", headers={"Set-Cookie": f"club={self.admit(request.json['role'])}; Path=/"})

    def log_out(self, request):
        self.sessions = {token: name for token, name in self.sessions.items() if name != self.who(request)}
        return redirect("/")

    def home(self, request):
        if not (name := self.who(request)):
            return "<h1>Club</h1><a href=/login>Log in</a>"
        echo = f"<p>Cookie {request.headers.get('Cookie', 'none')}</p>"
        return f"<h1>Hello {name}</h1>{echo}<a href=/desk>Desk</a> <a href=/logout>Leave</a>"

    def desk(self, request):
        if not (name := self.who(request)):
            return redirect("/login?next=/desk")
        rows = "".join(f"<li>{escape(title)} is {state}</li>" for title, state in self.requests.items())
        action = "approve" if name == "chair" else "ask"
        form = f"<form method=post action=/{action}><label>Title <input name=title></label><button>{action}</button></form>"
        return f"<h1>Desk of {name}</h1><ul>{rows}</ul>{form}"

    def note(self, request, state):
        self.requests[request.form["title"]] = f"{state} by {self.who(request)}"
        return redirect("/desk")
