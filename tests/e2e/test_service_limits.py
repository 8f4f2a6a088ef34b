"""A service under too many callers, and one that has lost its port."""

import contextlib
import socket
from urllib.parse import urlsplit

import pytest
from apps import dial
from harness import wait_until
from machine import raise_file_limit
from services import await_service, client_of, listed, serve, shown

pytestmark = [pytest.mark.slow, pytest.mark.local_only("the same on both engines")]

MOST = 512


@pytest.fixture
def closing():
    raise_file_limit()
    with contextlib.ExitStack() as stack:
        yield stack


def begin_request(client, length):
    """Sends a POST's head and no more."""
    connection = dial(client.url)
    headers = {"Host": client.host, **client.headers, "Content-Length": length}
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    connection.sendall(f"POST / HTTP/1.1\r\n{lines}\r\n".encode())
    return connection


def status_line(connection):
    with connection.makefile("rb") as answer:
        return answer.readline().decode().strip()


def test_callers_that_dawdle_over_their_bodies_are_limited_and_stall_nobody_else(site, closing):
    client, other = serve(site.admin, "slow"), serve(site.admin, "other")
    dawdlers = [closing.enter_context(begin_request(client, 1)) for _ in range(MOST - 1)]

    def is_full():
        """Its own request may take the place of one that is still on its way."""
        dawdlers.append(closing.enter_context(begin_request(client, 1)))
        return b"512 requests" in client.fetch("/", "POST", b"x").body

    wait_until(is_full, "the limit")
    assert client.fetch("/", "POST", b"x").status == 429
    assert client.fetch().status == other.fetch("/", "POST", b"x").status == 200
    dawdlers[0].sendall(b"x")
    assert status_line(dawdlers[0]) == "HTTP/1.1 200 OK"
    closing.close()
    wait_until(lambda: client.fetch("/", "POST", b"x").status == 200, "room")


def test_newcomers_take_no_place_from_a_request_that_waits(site, closing):
    never_ready = {"command": "sleep 1000", "ready_timeout": "1h"}
    site.admin.api("POST", "/services", {"name": "late", **never_ready})
    client = client_of(site.admin, "late")
    first = [closing.enter_context(begin_request(client, 0)) for _ in range(MOST)]
    await_service(site.admin, "late", requests=MOST)
    later = [closing.enter_context(begin_request(client, 0)) for _ in range(400)]
    site.admin.berth("service", "stop", "late")
    assert {status_line(each) for each in first} == {"HTTP/1.1 503 Service Unavailable"}
    assert "HTTP/1.1 429 Too Many Requests" in map(status_line, later)


def test_a_port_that_was_taken_meanwhile_is_reported_and_regained_or_replaced(site, closing):
    clients = {name: serve(site.admin, name) for name in ("patient", "hasty")}
    site.stop()
    for client in clients.values():
        closing.enter_context(socket.create_server(("127.0.0.1", urlsplit(client.url).port)))
    admin = site.start().admin
    wait_until(lambda: b"hasty has lost its port" in admin.api("GET", "/notices").body, "a notice")
    assert "does not listen on its port" in shown(admin, "patient")["reason"]
    assert "does not listen on its port" in str(listed(admin, "patient", "events"))

    admin.berth("service", "start", "hasty")
    moved = clients["hasty"].but(shown(admin, "hasty")["url"])
    assert moved.url != clients["hasty"].url and moved.fetch().status == 200

    def answers():
        with contextlib.suppress(ConnectionRefusedError):
            return clients["patient"].fetch().status == 200

    closing.close()
    wait_until(answers, "the old URL")
    assert shown(admin, "patient")["reason"] is None

    site.stop()
    site.config = {**site.config, "app_ports": "7700-7701"}
    admin = site.start().admin
    wait_until(lambda: admin.api("GET", "/notices").body.count(b"lost its port") == 4, "notices")
    assert "berth service start" in admin.berth("service", "show", "hasty").stdout
    admin.berth("service", "start", "hasty")
    assert client_of(admin, "hasty").url.endswith(":7700")
    assert client_of(admin, "hasty").fetch().status == 200
