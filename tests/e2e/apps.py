"""Reaching apps through the proxy in tests."""

import contextlib
import functools
import http.client
import socket
import ssl
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

from harness import ROOT, Response, require
from web_socket import WebSocket

ECHO = {
    "name": "echo",
    "command": ["python3", "-c", Path(__file__).with_name("echo_app.py").read_text(), "{port}"],
}


@functools.cache
def tools_folder():
    command = [ROOT / "scripts/install-apps", "code-server", "tensorboard"]
    made = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    require(made.returncode == 0, "what scripts/install-apps installs")
    return made.stdout.strip()


def dial(url):
    """Every name stands for this machine, and any certificate will do."""
    parts = urlsplit(url)
    plain = socket.create_connection(("127.0.0.1", parts.port), timeout=60)
    return ssl._create_unverified_context().wrap_socket(plain) if parts.scheme == "https" else plain


class Visitor:
    """A client of one origin, which sends these headers with every request."""

    def __init__(self, url, **headers):
        self.url, self.host = url, urlsplit(url).netloc
        self.headers = {name.replace("_", "-"): value for name, value in headers.items()}

    def but(self, url=None, **headers):
        return Visitor(url or self.url, **{**self.headers, **headers})

    @contextlib.contextmanager
    def stream(self, path, method="GET", body=None):
        with contextlib.closing(http.client.HTTPConnection(self.host)) as connection:
            connection.sock = dial(self.url)
            connection.request(method, path, body, self.headers)
            yield connection.getresponse()

    def fetch(self, path="/", method="GET", body=None):
        with self.stream(path, method, body) as answer:
            return Response(answer.status, answer.headers, answer.read())

    def socket(self, path="/"):
        return WebSocket.over(dial(self.url), path, {"Host": self.host, **self.headers})


def bearer(user, url):
    return Visitor(url, Authorization=f"Bearer {user.token}")


def open_app(console, job, app):
    """`console` is a Visitor of the server itself."""
    while (opened := console.fetch(f"/api/v1/jobs/{job}/apps/{app}?wait=30", "POST")).status == 200:
        if not opened.json["waiting"]:
            return opened.json
    raise AssertionError(opened.message)


def follow(opened):
    """Does with the link what a browser would, and returns that browser."""
    answer = Visitor(opened["url"]).fetch(opened["link"].removeprefix(opened["url"]))
    assert answer.status == 303, answer.body
    return Visitor(opened["url"], Cookie=answer.headers["Set-Cookie"].split(";")[0])
