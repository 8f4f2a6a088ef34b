"""A tenant's web app, for tests and benchmarks of the proxy. Usage: echo_app.py PORT

It answers a request with a description of it, and a WebSocket's frames with themselves."""

import base64
import hashlib
import json
import os
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

PIECE = 1 << 20


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def pieces(self, size):
        while size and (piece := self.rfile.read1(min(size, PIECE))):
            size -= len(piece)
            yield piece

    def body(self):
        yield from self.pieces(int(self.headers["Content-Length"] or 0))
        while self.headers["Transfer-Encoding"] and (size := int(self.rfile.readline(), 16)):
            yield from self.pieces(size)
            self.rfile.readline()

    def begin(self, status, *headers):
        self.send_response(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()

    def describe(self):
        """The query's parameters become headers of the answer."""
        digest = hashlib.sha256()
        for piece in self.body():
            digest.update(piece)
        seen = {
            "request": f"{self.command} {self.path}",
            "headers": dict(self.headers),
            "sha256": digest.hexdigest(),
            "pid": os.getpid(),
            "busy": os.path.exists("/tmp/busy"),
        }
        text = json.dumps(seen).encode()
        self.begin(200, ("Content-Length", len(text)), *parse_qsl(urlsplit(self.path).query))
        self.wfile.write(text)

    def mirror(self):
        """Clients mask with zeros."""
        key = self.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        accept = base64.b64encode(hashlib.sha1(key.encode()).digest()).decode()
        upgrade = ("Connection", "Upgrade"), ("Upgrade", "websocket")
        self.begin(101, *upgrade, ("Sec-WebSocket-Accept", accept))
        while head := self.rfile.read(2):
            length = head[1] & 0x7F
            longer = self.rfile.read({126: 2, 127: 8}.get(length, 0))
            self.rfile.read(4)
            self.wfile.write(bytes([head[0], length]) + longer)
            for piece in self.pieces(int.from_bytes(longer, "big") or length):
                self.wfile.write(piece)

    def do_GET(self):
        if self.headers["Upgrade"]:
            self.mirror()
        elif self.path in ("/endless", "/cut"):
            self.begin(200, ("Transfer-Encoding", "chunked"))
            self.wfile.write(b"6\r\nfirst\n\r\n")
            self.rfile.read(self.path == "/endless")
        else:
            self.describe()
        self.close_connection = True

    do_POST = do_PUT = do_GET


ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
