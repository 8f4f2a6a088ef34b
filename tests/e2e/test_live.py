"""Word of changes over /live, and what happens to open connections when a right ends."""

import contextlib

import pytest
from web_socket import TEXT, Live

pytestmark = pytest.mark.slow(on="kubernetes")


def live(user):
    connection = Live(user.site, {"Authorization": f"Bearer {user.token}"})
    assert connection.status == 101
    return connection


def test_every_kind_of_change_is_announced(admin):
    job = admin.wait(admin.submit("true"))["id"]
    (node,) = (node["name"] for node in admin.api("GET", "/nodes").json["items"])
    changes = [
        ("POST", f"/nodes/{node}/cordon", None, "nodes"),
        ("POST", "/sizes", {"name": "small", "cpus": 1}, "policy"),
        ("PUT", "/secrets/KEY", {"value": "x"}, "accounts"),
        ("DELETE", f"/jobs/{job}", None, "jobs"),
        ("PATCH", "/users/admin", {"urgent": True}, "accounts"),
    ]
    with live(admin) as connection:
        for method, path, body, topic in changes:
            # The answer to this comes after whatever was announced before.
            connection.watch()
            connection.watch(marker := admin.submit("true", begin="1h"))
            connection.expect("jobs", f"job:{marker}")
            admin.api(method, path, body)
            connection.expect(topic)


def test_a_member_hears_only_of_jobs_that_they_may_see(site):
    ada, eve = site.add_user("ada"), site.add_user("eve")
    site.admin.api("POST", "/groups", {"name": "vision", "members": ["ada", "eve"]})
    wait_for_go = f"until test -e {site.share}/go; do sleep 0.02; done; echo hello; sleep 600"
    private, shared = ada.submit(wait_for_go), ada.submit(wait_for_go)
    ada.api("PUT", f"/jobs/{shared}/shares/vision", {"access": "view"})
    for job in private, shared:
        ada.wait(job, "running")
    with live(eve) as connection:
        connection.watch(private, shared, 999)
        connection.expect(f"job:{shared}")
        (site.share / "go").touch()
        connection.expect(f"job:{shared}")
        ada.wait_for_output(private, "hello")
        ada.api("DELETE", f"/jobs/{shared}/shares/vision")
        connection.expect("jobs", f"job:{shared}")
        assert {topic for topic in connection.heard if ":" in topic} == {f"job:{shared}"}

        connection.heard.clear()
        ada.api("POST", f"/jobs/{shared}/stop", {"grace": "0s"})
        ada.wait(shared)
        eve.api("PUT", "/secrets/KEY", {"value": "x"})
        connection.expect("accounts")
        assert f"job:{shared}" not in connection.heard

        site.admin.api("PATCH", "/users/eve", {"disabled": True})
        assert connection.close_code() == 4401


def test_bad_messages_are_refused_and_idle_clients_hold_up_nothing(admin):
    for message in b"", b"nonsense", b'{"watch": ["1"]}', b'{"watch": %a}' % list(range(101)):
        with live(admin) as connection:
            connection.send(message, TEXT)
            assert connection.close_code() == 4400
    with Live(admin.site, {}) as anonymous:
        assert anonymous.status == 401
    with contextlib.ExitStack() as stack:
        *_, last = (stack.enter_context(live(admin)) for _ in range(50))
        admin.submit("true", begin="1h")
        last.expect("jobs")
        admin.site.stop()


def test_an_open_exec_ends_with_its_share_or_its_token(site):
    ada, bob = site.add_user("ada"), site.add_user("bob")
    site.admin.api("POST", "/groups", {"name": "vision", "members": ["bob"]})
    job = ada.submit("sleep 600")
    ada.api("PUT", f"/jobs/{job}/shares/vision", {"access": "operate"})
    ada.wait(job, "running")
    command = "exec", job, "--", "sh", "-c", "echo inside; sleep 600"
    with ada.popen(*command) as own, bob.popen(*command) as guest:
        assert own.stdout.readline() == guest.stdout.readline() == "inside\n"
        ada.api("PUT", f"/jobs/{job}/shares/vision", {"access": "view"})
        assert guest.wait(60) != 0 and "only to view" in guest.stderr.read()
        assert own.poll() is None
        ada.api("POST", "/logout")
        assert own.wait(60) != 0 and "revoked" in own.stderr.read()
