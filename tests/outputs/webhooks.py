"""A webhook server for tests."""

import contextlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

SECRET = "T000/B000/s3cr3t"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((time.monotonic(), self.path, self.headers))
        status, headers = self.server.replies.pop(0) if self.server.replies else (200, {})
        if status == 200:
            self.server.messages.append(body)
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def webhook_server(entered=contextlib.nullcontext, tls=None):
    """Answers with its `replies` in turn and then with 200. `messages` are those it accepted."""
    with entered():
        server = HTTPServer(("127.0.0.1", 0), _Handler)
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    server.replies, server.requests, server.messages = [], [], []
    server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}/{SECRET}"
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    with server:
        yield server
        server.shutdown()
