"""Services that are shared, and services of models that are shared or removed."""

import http.client

import pytest
from harness import wait_until
from services import COMMAND, await_service, client_of, listed, serve, shown

pytestmark = pytest.mark.slow

ANNS = "ann%2Fs"


def register(user, weights):
    (user.cwd / "weights").write_text(weights)
    user.berth("model", "create", "m", "--from", "weights")


def test_guests_call_a_service_for_as_long_as_it_is_shared(site):
    ann, bob, eve = (site.add_user(name) for name in ("ann", "bob", "eve"))
    site.admin.api("POST", "/groups", {"name": "lab", "members": ["eve"]})
    own = serve(ann, "s", env={"KEY": "hush"})
    bob.api("POST", f"/services/{ANNS}/try", status=404)
    ann.berth("service", "share", "s", "--user", "bob")
    ann.berth("service", "share", "s", "--group", "lab")
    assert "bob (use), group lab (use)" in ann.berth("service", "show", "s").stdout

    assert "ann/s" in bob.berth("service", "ls", "--shared").stdout
    assert bob.json("service", "ls") == []
    assert "USER/NAME" in bob.berth("service", "show", "s", code=1).stderr
    seen = bob.json("service", "show", "ann/s")
    assert (seen["ready"], seen["spec"], seen["replicas"], seen["shares"]) == (1, {}, [], [])
    bob.berth("service", "try", "ann/s")
    bob.api("GET", f"/services/{ANNS}/traffic")
    for route in (
        *("PATCH ", "DELETE ", "GET /revisions", "GET /events", "GET /jobs"),
        *("POST /start", "POST /stop", "POST /restart", "POST /rollback"),
    ):
        method, rest = route.split(" ")
        bob.api(method, f"/services/{ANNS}{rest}", status=403)
    bob.api("PUT", f"/services/{ANNS}/shares", {"public": True}, 403)

    bobs, eves = client_of(bob, ANNS), client_of(eve, ANNS)
    tokens = listed(ann, "s", "tokens")
    assert [each["guest"] for each in tokens] == [None, "bob", "eve"]
    assert listed(bob, ANNS, "tokens") == [tokens[1]]
    bob.api("DELETE", f"/services/{ANNS}/tokens/{tokens[0]['id']}", status=404)
    made = [bob.api("POST", f"/services/{ANNS}/tokens", status=any).status for _ in range(20)]
    assert made == [201] * 19 + [409]

    with bobs.stream("/hold") as held:
        assert held.readline() == b"first\n"
        ann.berth("service", "share", "s", "--user", "bob", "--access", "none")
        assert [each.fetch().status for each in (bobs, eves, own)] == [401, 200, 200]
        with pytest.raises((http.client.IncompleteRead, ConnectionError)):
            held.read()
    assert bob.json("service", "ls", "--shared") == []
    site.admin.berth("group", "rm", "lab")
    wait_until(lambda: eves.fetch().status == 401, "her token to end")

    ann.berth("service", "share", "s", "--public")
    bobs = client_of(bob, ANNS)
    assert bobs.fetch().status == 200
    site.admin.berth("user", "set", "bob", "--disable")
    wait_until(lambda: bobs.fetch().status == 401, "his token to end")


def test_a_service_stops_when_its_model_is_no_longer_shared(site):
    ann, bob = site.add_user("ann"), site.add_user("bob")
    site.admin.api("POST", "/groups", {"name": "lab", "members": ["bob"]})
    register(ann, "hers")
    ann.berth("model", "share", "m", "--user", "bob")
    client = serve(bob, "s", model="m")
    ended = ann.berth("model", "share", "m", "--user", "bob", "--access", "none")
    assert "the service bob/s served it, and has been stopped" in ended.stderr
    assert client.fetch().status == 503
    assert "no longer shared" in await_service(bob, "s", state="stopped")["reason"]
    assert b"Service s was stopped" in bob.api("GET", "/notices").body

    ann.berth("model", "share", "m", "--group", "lab")
    bob.berth("service", "start", "s")
    assert client.fetch().json["model"] == "hers"
    site.admin.berth("group", "rm", "lab")
    await_service(bob, "s", state="stopped")
    ann.berth("model", "rm", "m")

    # Another model of that name is not taken for it.
    register(bob, "his")
    assert "m:1 of revision 1 has been removed" in bob.berth("service", "start", "s", code=1).stderr
    unchanged = shown(bob, "s")
    bob.api("PATCH", "/services/s?replace=true", unchanged["spec"])
    assert shown(bob, "s")["revision"] == unchanged["revision"]
    bob.berth("service", "set", "s", "--model", "m")
    assert client.fetch().json["model"] == "his"


def test_the_version_to_roll_back_to_is_removed_only_by_force(admin):
    register(admin, "one")
    register(admin, "two")
    admin.api("POST", "/services", {"name": "s", "command": COMMAND, "model": "m:1"})
    await_service(admin, "s", state="running")
    admin.berth("service", "set", "s", "--model", "m:2")
    wait_until(lambda: len(shown(admin, "s")["replicas"]) == 1, "the old replica to end")
    assert "admin/s needs m:1 to roll back" in admin.berth("model", "rm", "m:1", code=1).stderr
    admin.berth("model", "rm", "m:1", "--force")
    assert "m:1 (removed)" in admin.berth("service", "history", "s").stdout
    refused = admin.berth("service", "rollback", "s", code=1)
    assert "the model m:1 of revision 1 has been removed" in refused.stderr
    assert shown(admin, "s")["revision"] == 2
