"""Serves the gallery's pages, and holds what each has saved. To look at them: python server.py 8000"""

import json
import sys
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

BUNDLES = Path(__file__).with_name("dist")


class Gallery(ThreadingHTTPServer):
    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pages = sorted(bundle.stem for bundle in BUNDLES.glob("*.js"))
        self.saved = {}


class Handler(SimpleHTTPRequestHandler):
    def __init__(self, *args):
        super().__init__(*args, directory=BUNDLES)

    def do_GET(self):
        name = self.path.rpartition("/")[2]
        if self.path.startswith("/state/"):
            self.answer(json.dumps(self.server.saved.get(name)), "application/json")
        elif name in self.server.pages:
            styles = f"<link rel=stylesheet href=/{name}.css>" if (BUNDLES / f"{name}.css").exists() else ""
            self.page(f"{styles}<div id=root></div><script src=/{name}.js></script>")
        elif not name:
            self.page("".join(f"<p><a href=/{page}>{page}</a>" for page in self.server.pages))
        else:
            super().do_GET()

    def do_PUT(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.saved[self.path.removeprefix("/state/")] = json.loads(body)
        self.answer("{}", "application/json")

    def page(self, body):
        self.answer(f"<!doctype html><html lang=en><meta charset=utf-8><title>Gallery</title>{body}", "text/html")

    def answer(self, text, kind):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *args):
        pass


if __name__ == "__main__":
    Gallery(int(sys.argv[1])).serve_forever()
