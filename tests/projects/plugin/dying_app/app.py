import http.server
import os
import sys


class Handler(http.server.SimpleHTTPRequestHandler):
    def do_POST(self):
        os._exit(9)


http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
