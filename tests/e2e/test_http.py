"""What the server accepts on its one port."""

import contextlib
import http.client
import json
import socket
import ssl
import subprocess

import pytest
from harness import require, require_programs, wait_until
from machine import raise_file_limit

pytestmark = pytest.mark.local_only("what it tests never reaches an engine")

ELSEWHERE = "192.0.2.1"  # Reserved for documentation.


@pytest.fixture(scope="module")
def server(make_module_site):
    return make_module_site(containers=False)


@pytest.fixture
def exposed(make_site):
    """Listens on every address, one of which is not loopback. A site with containers means that
    the tests have a network namespace of their own, so the machine's network is not involved."""
    require_programs("ip")
    site = make_site(host="0.0.0.0", start=False)
    subprocess.run(["ip", "address", "add", f"{ELSEWHERE}/32", "dev", "lo"], check=True)
    yield site.start()
    subprocess.run(["ip", "address", "delete", f"{ELSEWHERE}/32", "dev", "lo"], check=True)


def trusting(site):
    return ssl.create_default_context(cafile=site.state / "keys/tls.crt")


def get_info(site, connection):
    connection.request(
        "GET", "/api/v1/info", headers={"Authorization": f"Bearer {site.admin.token}"}
    )
    answer = connection.getresponse()
    return answer.status, json.loads(answer.read())


def exchange(site, request, tls):
    """Sends raw bytes, and returns all that comes back before the server hangs up."""
    connection = socket.create_connection(("127.0.0.1", site.port), timeout=60)
    if tls:
        connection = trusting(site).wrap_socket(connection, server_hostname="localhost")
    with connection, connection.makefile("rb") as answer:
        connection.sendall(request)
        return answer.read()


@pytest.mark.parametrize("name", ["localhost", "127.0.0.1"])
def test_the_certificate_is_good_for_the_machines_names(server, name):
    connection = http.client.HTTPSConnection(name, server.port, context=trusting(server))
    with contextlib.closing(connection):
        assert [get_info(server, connection)[0] for _ in range(3)] == [200] * 3
        assert connection.sock.version() in ("TLSv1.2", "TLSv1.3")


def test_the_certificate_outlives_a_restart(any_site):
    before = ssl.get_server_certificate(("127.0.0.1", any_site.port))
    any_site.stop()
    any_site.start()
    assert ssl.get_server_certificate(("127.0.0.1", any_site.port)) == before


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_old_tls_is_refused(server):
    require(ssl.HAS_TLSv1_1, "an OpenSSL that can offer TLS 1.1")
    context = trusting(server)
    context.set_ciphers("ALL:@SECLEVEL=0")
    context.minimum_version = context.maximum_version = ssl.TLSVersion.TLSv1_1
    with (
        socket.create_connection(("127.0.0.1", server.port)) as connection,
        pytest.raises(ssl.SSLError, match="ALERT"),
    ):
        context.wrap_socket(connection, server_hostname="localhost")


def test_from_elsewhere_only_https_is_served(exposed):
    with contextlib.closing(http.client.HTTPConnection(ELSEWHERE, exposed.port)) as plain:
        status, body = get_info(exposed, plain)
    assert status == 400 and "https://" in body["error"]["message"]

    secure = http.client.HTTPSConnection(ELSEWHERE, exposed.port, context=trusting(exposed))
    with contextlib.closing(secure):
        assert get_info(exposed, secure)[0] == 200


def test_exec_moves_megabytes_both_ways_over_tls(server):
    job = server.admin.submit(["sleep", "600"])
    server.admin.wait(job, "running")
    sent = bytes(range(256)) * 80000
    secure = {
        "BERTH_URL": f"https://localhost:{server.port}",
        "BERTH_CERTIFICATE": str(server.state / "keys/tls.crt"),
    }
    echoed = server.admin.berth("exec", job, "--", "cat", input=sent, text=False, env=secure)
    assert echoed.stdout == sent


@pytest.mark.parametrize("tls", [False, True], ids=["plain", "tls"])
@pytest.mark.parametrize(
    "framing",
    [
        "Content-Length: 0\r\nContent-Length: {length}",
        "Content-Length: {length}\r\nTransfer-Encoding: chunked",
        "Transfer-Encoding: identity",
        "Content-Length : {length}",
        "Content-Length: {length}\r\nHost: other",
    ],
)
def test_ambiguous_framing_is_refused_and_what_follows_is_not_run(server, framing, tls):
    head = (
        f"POST /api/v1/jobs HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {server.admin.token}\r\n"
    )
    spec = json.dumps({"command": "true", "name": "smuggled"})
    inner = f"{head}Content-Length: {len(spec)}\r\n\r\n{spec}"
    answer = exchange(
        server, f"{head}{framing.format(length=len(inner))}\r\n\r\n{inner}".encode(), tls
    )
    assert answer.startswith(b"HTTP/1.1 400") and answer.count(b"HTTP/1.1 4") == 1
    assert server.admin.api("GET", "/jobs?name=smuggled").json["items"] == []


@pytest.mark.parametrize("tls", [False, True], ids=["plain", "tls"])
def test_a_client_that_is_refused_in_mid_upload_can_read_why(server, tls):
    body = b" " * 20_000_000
    head = f"POST /api/v1/jobs HTTP/1.1\r\nHost: a\r\nContent-Length: {len(body)}\r\n\r\n"
    assert exchange(server, head.encode() + body, tls).startswith(b"HTTP/1.1 401")


def test_clients_that_stall_hold_up_nobody(server):
    with contextlib.ExitStack() as closing:
        for opening in [b"", b"\x16\x03\x01", b"GET /api/v1/info HT"] * 100:
            stalled = closing.enter_context(socket.create_connection(("127.0.0.1", server.port)))
            stalled.sendall(opening)
        assert server.admin.run("echo served") == "served\n"


@contextlib.contextmanager
def hoard(site, count, start):
    """So many connections, each of which sends `start` and then nothing."""
    require(raise_file_limit() > count + 1000, f"a limit of over {count + 1000} open files")
    with contextlib.ExitStack() as held:
        for _ in range(count):
            held.enter_context(socket.create_connection(("127.0.0.1", site.port))).sendall(start)
        yield


@pytest.mark.slow
def test_nobody_can_keep_all_the_connections(site):
    def unfinished(path, token):
        headers = f"Host: a\r\nAuthorization: Bearer {token}\r\nContent-Length: 2\r\n"
        return f"POST /api/v1{path} HTTP/1.1\r\n{headers}\r\n{{".encode()

    ada = site.add_user("ada")
    with hoard(site, 9000, b"GET /"):
        ada.api("GET", "/info")
    with hoard(site, 1600, unfinished("/jobs", ada.token)):
        wait_until(lambda: ada.api("GET", "/info", status=any).status == 429, "her limit")
        site.admin.api("GET", "/info")
        ask = f"GET /v2/ HTTP/1.0\r\nAuthorization: Bearer {ada.token}\r\n\r\n"
        assert b"user ada has 1500 requests" in exchange(site, ask.encode(), tls=False)
    wait_until(lambda: ada.api("GET", "/info", status=any).status == 200, "her calls to end")
    with hoard(site, 300, unfinished("/login", "")):
        wait_until(lambda: ada.api("POST", "/login", {}, any).status == 429, "the address's limit")
        ada.api("GET", "/health")
