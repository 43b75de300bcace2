"""Loopback servers for the tests to point the product at."""

import json
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    body: bytes

    @property
    def form(self):
        return dict(parse_qsl(self.body.decode()))

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Response:
    body: str | bytes | Iterator[str] = ""
    """An iterator is sent piece by piece."""
    status: int = 200
    headers: dict = field(default_factory=dict)


def redirect(to, **headers):
    return Response(status=303, headers={"Location": to, **headers})


class Site:
    """`site["/path"]` or `site["POST /path"]` is HTML, a Response, or a function from a Request to either."""

    def __init__(self, tls=None):
        self.routes = {}
        self.requests = []
        site = self

        class Handler(BaseHTTPRequestHandler):
            disable_nagle_algorithm = True

            def answer(self):
                parts = urlsplit(self.path)
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                response = site.respond(
                    Request(self.command, parts.path, dict(parse_qsl(parts.query)), dict(self.headers), body)
                )
                streamed = isinstance(response.body, Iterator)
                pieces = response.body if streamed else [response.body]
                encoded = (piece.encode() if isinstance(piece, str) else piece for piece in pieces)
                usual = {"Content-Type": "text/html; charset=utf-8", "Cache-Control": "no-store"}
                if not streamed:
                    encoded = list(encoded)
                    usual["Content-Length"] = len(encoded[0])
                self.send_response(response.status)
                for name, value in (usual | response.headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.writelines(encoded)

            do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = answer

            def log_message(self, *args):
                pass

        self._server = _Server(("127.0.0.1", 0), Handler)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True, do_handshake_on_connect=False)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def __setitem__(self, route, answer):
        self.routes[route] = answer

    def respond(self, request):
        self.requests.append(request)
        fallback = Response() if request.method != "GET" else self.routes.get(request.path, Response("Not found", 404))
        answer = self.routes.get(f"{request.method} {request.path}", fallback)
        answer = answer(request) if callable(answer) else answer
        if isinstance(answer, dict | list):
            return Response(json.dumps(answer), headers={"Content-Type": "application/json"})
        return answer if isinstance(answer, Response) else Response(f"<!doctype html>{answer}")

    @property
    def writes(self):
        return [each for each in self.requests if each.method not in ("GET", "OPTIONS")]

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class _Server(ThreadingHTTPServer):
    request_queue_size = 128
    block_on_close = False

    def handle_error(self, request, client_address):
        """A browser that hangs up is no error of the test's."""
