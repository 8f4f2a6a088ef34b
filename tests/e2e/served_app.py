"""A tenant's server, for tests and benchmarks of services. It listens on $PORT.

It answers with who it is and what it got. Like many, it writes a head and its body separately."""

import hashlib
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

released = threading.Event()
sick = threading.Event()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def body(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        while self.headers["Transfer-Encoding"]:
            size = int(self.rfile.readline(), 16)
            body += self.rfile.read(size + 2)[:-2]
            if not size:
                break
        return body

    def answer(self, status, text):
        self.send_response(status)
        self.send_header("Content-Length", len(text))
        if self.headers["Origin"]:
            self.send_header("Access-Control-Allow-Origin", self.headers["Origin"])
        self.end_headers()
        self.wfile.write(text)

    def hold(self):
        """Until /release, or until the file that the header Until names is there."""
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        self.wfile.write(b"6\r\nfirst\n\r\n")
        while not released.wait(0.05) and not os.path.exists(self.headers["Until"] or ""):
            pass
        self.wfile.write(b"5\r\nlast\n\r\n0\r\n\r\n")

    def do_GET(self):
        body = self.body()
        if self.path == "/hold":
            return self.hold()
        if self.path == "/health":
            return self.answer(503 if sick.is_set() or "SICK" in os.environ else 200, b"")
        if self.path == "/die":
            os._exit(7)
        if event := {"/release": released, "/sicken": sick}.get(self.path):
            event.set()
        model = os.environ.get("BERTH_MODEL_DIR")
        seen = {
            "job": int(os.environ.get("BERTH_JOB_ID", 0)),
            "word": os.environ.get("WORD"),
            "model": model and Path(model, "weights").read_text(),
            "request": f"{self.command} {self.path}",
            "headers": dict(self.headers),
            "sha256": hashlib.sha256(body).hexdigest(),
            "connection": self.client_address[1],
        }
        self.answer(500 if self.path == "/fail" else 200, json.dumps(seen).encode())
        # It hangs up without having said that it would.
        self.close_connection |= self.path == "/rude"

    do_POST = do_PUT = do_GET

    def log_message(self, *_):
        pass


print("serving", os.environ.get("WORD"), flush=True)
ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
