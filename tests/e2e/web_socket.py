"""As much of a WebSocket client as the tests need (RFC 6455)."""

import base64
import http.client
import json
import os
import socket
import struct

TEXT, BINARY, CLOSE = 1, 2, 8


class Closed(Exception):
    def __init__(self, payload):
        self.code = int.from_bytes(payload[:2], "big")


class WebSocket:
    """`status` is 101 if the server agreed."""

    def __init__(self, site, path, headers):
        connection = socket.create_connection(("127.0.0.1", site.port), timeout=60)
        self.upgrade(connection, f"/api/v1{path}", {"Host": f"127.0.0.1:{site.port}", **headers})

    @classmethod
    def over(cls, connection, target, headers):
        made = cls.__new__(cls)
        made.upgrade(connection, target, headers)
        return made

    def upgrade(self, connection, target, headers):
        self.socket = connection
        headers = {
            "Connection": "Upgrade",
            "Upgrade": "websocket",
            "Sec-WebSocket-Version": "13",
            "Sec-WebSocket-Key": base64.b64encode(os.urandom(16)).decode(),
            **headers,
        }
        lines = [f"GET {target} HTTP/1.1", *map(": ".join, headers.items()), "", ""]
        self.socket.sendall("\r\n".join(lines).encode())
        self.stream = self.socket.makefile("rb")
        self.status = int(self.stream.readline().split()[1])
        http.client.parse_headers(self.stream)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stream.close()
        self.socket.close()

    def send(self, payload, opcode=BINARY):
        size = len(payload)
        length = bytes([0x80 | size]) if size < 126 else struct.pack("!BH", 0xFE, size)
        # A mask of zeros changes nothing.
        self.socket.sendall(bytes([0x80 | opcode]) + length + bytes(4) + payload)

    def receive(self):
        first, size = self.stream.read(2)
        if size >= 126:
            size = int.from_bytes(self.stream.read(2 if size == 126 else 8), "big")
        payload = self.stream.read(size)
        if first & 0x0F == CLOSE:
            raise Closed(payload)
        return first & 0x0F, payload


class Live(WebSocket):
    """`heard` is every topic so far."""

    def __init__(self, site, headers):
        super().__init__(site, "/live", headers)
        self.heard = set()

    def watch(self, *jobs):
        self.send(json.dumps({"watch": jobs}).encode(), TEXT)

    def expect(self, *topics):
        missing, quiet = set(topics), 0
        while missing:
            opcode, payload = self.receive()
            changed = json.loads(payload)["changed"]
            quiet += not changed
            assert opcode == TEXT and quiet < 3, f"gave up waiting for {missing}"
            self.heard.update(changed)
            missing.difference_update(changed)

    def close_code(self):
        try:
            self.expect("the end")
        except Closed as closed:
            return closed.code
