"""Services: their URLs and tokens, and how their replicas are replaced, scaled and updated."""

import contextlib
import hashlib
import http.client
import json
import os
import shutil

import pytest
from apps import ECHO, Visitor, bearer, open_app
from harness import wait_until
from machine import free_port
from services import (
    APP,
    COMMAND,
    assert_all_served,
    await_service,
    client_of,
    listed,
    serve,
    shown,
    steady_load,
)
from web_socket import BINARY

slow = pytest.mark.slow
slow_on_kubernetes = pytest.mark.slow(on="kubernetes")


@pytest.fixture(scope="module")
def site(make_module_site):
    return make_module_site()


@pytest.fixture(scope="module")
def alice(site):
    user = site.add_user("alice")
    shutil.copy(APP, user.cwd / "app.py")
    return user


def register(user, name, weights):
    (user.cwd / name).mkdir(exist_ok=True)
    (user.cwd / name / "weights").write_text(weights)
    user.berth("model", "create", name, "--from", name)


def jobs_of(service):
    return {replica["job"] for replica in service["replicas"]}


def test_a_model_is_served_at_one_url_to_those_with_its_token(alice):
    register(alice, "tagger", "one")
    flags = "--model", "tagger", "--replicas", 2, "--gpus", 0.25, "--port", 8080
    alice.berth("service", "create", "tag", *flags, "--", "python3", "-IS", "app.py")
    service = alice.json("service", "show", "tag")
    assert (service["state"], service["ready"], service["model"]) == ("running", 2, "tagger:1")
    assert [alice.job(job)["gpus"] for job in jobs_of(service)] == [0.25, 0.25]
    token = alice.berth("service", "token", "tag").stdout.strip()
    client = Visitor(service["url"], Authorization=f"Bearer {token}")

    def answers_of_both():
        answers = [client.fetch("/a%2Fb?x=%20", "POST", b"hi").json for _ in range(2)]
        return {each["job"] for each in answers} == jobs_of(service) and answers

    seen = wait_until(answers_of_both, "both replicas to answer")[0]
    assert (seen["model"], seen["request"]) == ("one", "POST /a%2Fb?x=%20")
    assert "Authorization" not in seen["headers"]
    data = os.urandom(1 << 20)
    for body in (data, iter([data[:7], data[7:]])):
        assert client.fetch("/", "PUT", body).json["sha256"] == hashlib.sha256(data).hexdigest()

    # Its token is good for nothing else, and nothing else is good for it.
    assert Visitor(service["url"]).fetch().status == 401
    assert bearer(alice, service["url"]).fetch().status == 401
    assert client.but(alice.site.url).fetch("/api/v1/jobs").status == 401
    alice.site.add_user("bob").api("GET", "/services/alice%2Ftag", status=404)
    assert shown(alice.site.admin, "alice%2Ftag")["url"] == service["url"]

    # A page of any origin can read an answer or a refusal, whatever the replica says.
    for caller in (client, Visitor(service["url"])):
        answer = caller.but(Origin="https://shop.example.com").fetch()
        assert answer.headers.get_all("Access-Control-Allow-Origin") == ["*"]

    # An answer streams, and is cut when its token is revoked.
    with client.stream("/hold") as held:
        assert held.readline() == b"first\n"
        alice.berth("service", "revoke", "tag", alice.json("service", "tokens", "tag")[0]["id"])
        assert client.fetch().status == 401
        with pytest.raises((http.client.IncompleteRead, ConnectionError)):
            held.read()

    assert "the service alice/tag" in alice.berth("model", "rm", "tagger", code=1).stderr
    alice.api("DELETE", "/services/tag")
    assert [alice.wait(job)["state"] for job in jobs_of(service)] == ["stopped"] * 2
    assert client.fetch().status == 404
    alice.berth("model", "rm", "tagger")


@slow_on_kubernetes
def test_no_request_fails_through_an_update_a_bad_one_and_a_roll_back(alice):
    client = serve(alice, "roll", env={"WORD": "old"})
    gate = alice.site.share / "gate"
    with steady_load(client) as outcomes, client.but(Until=str(gate)).stream("/hold") as held:
        assert held.readline() == b"first\n"
        alice.berth("service", "set", "roll", "--env", "WORD=new")
        assert client.fetch().json["word"] == "new"
        assert [each["state"] for each in shown(alice, "roll")["replicas"]] == ["draining", "ready"]
        gate.touch()
        assert held.read() == b"last\n"

        failed = alice.berth("service", "set", "roll", "--", "sh", "-c", "exit 3", code=1)
        assert "revision 3 of roll failed, and revision 2 goes on serving" in failed.stderr
        assert client.fetch().json["word"] == "new"
        alice.berth("service", "rollback", "roll")
        assert client.fetch().json["word"] == "old"
    assert_all_served(outcomes)
    assert [(each["state"], each["note"]) for each in alice.json("service", "history", "roll")] == [
        ("serving", "rolled back to revision 1"),
        ("failed", "changed command, code"),
        ("replaced", "changed env"),
        ("replaced", "created"),
    ]
    notices = alice.api("GET", "/notices").json["items"]
    assert [each["subject"] for each in notices if "roll" in each["subject"]] == [
        "Service roll was not updated"
    ]
    alice.berth("service", "rm", "roll")


@slow_on_kubernetes
def test_replicas_come_back_after_a_death_a_sleep_and_a_restart_of_the_server(make_site):
    admin = make_site().admin
    client = serve(admin, "phoenix")
    first = client.fetch().json["job"]
    assert client.fetch("/die", "PUT", iter([b"once"])).status == 503
    second = client.fetch().json["job"]
    assert second != first and admin.wait(first)["exit_code"] == 7

    admin.site.kill()
    admin.site.start()
    assert client.fetch().json["job"] == second

    admin.api("PATCH", "/services/phoenix", {"replicas": 0})
    await_service(admin, "phoenix", state="asleep", replicas=[])
    browser = Visitor(client.url, Origin="null", Access_Control_Request_Method="POST")
    preflight = browser.fetch("/", "OPTIONS")
    assert preflight.status == 204
    assert "Authorization" in preflight.headers["Access-Control-Allow-Headers"]
    assert browser.fetch().status == Visitor(client.url).fetch("/", "OPTIONS").status == 401
    assert shown(admin, "phoenix")["state"] == "asleep"
    assert client.fetch().json["job"] > second

    admin.berth("service", "stop", "phoenix")
    assert "is stopped" in client.fetch().message
    assert shown(admin, "phoenix")["replicas"] == []


@slow_on_kubernetes
@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"name": "a b"}, "name: give up to 63 letters"),
        ({"command": None}, "model: a preset serves a model"),
        ({"preset": "onnx"}, "command: a preset has its own"),
        ({"args": ["-v"]}, "args: only a preset takes these"),
        ({"model": "absent"}, 'model: no model "absent"'),
        ({"workers": 2}, "workers: a service has no such setting"),
        ({"port": 70000}, "port: 70000 is too large"),
        ({"ready_path": "health"}, "ready_path: give an escaped path"),
        ({"replicas": 2, "max_replicas": 3}, "replicas: give either"),
        ({"min_replicas": 3, "max_replicas": 2}, "min_replicas: it is more than the most"),
        ({"secret": "ABSENT"}, "secret: "),
    ],
)
def test_bad_settings_are_refused_and_leave_nothing(alice, settings, complaint):
    body = {"name": "bad", "command": ["true"], **settings}
    assert complaint in alice.api("POST", "/services", body, status=400).message
    alice.api("GET", "/services/bad", status=404)


@slow
def test_load_adds_replicas_and_calm_takes_them_all_away(alice):
    scaling = {"min_replicas": 0, "max_replicas": 3, "concurrency": 2, "scale_down_after": "1h"}
    client = serve(alice, "elastic", **scaling)
    with contextlib.ExitStack() as streams:
        for _ in range(4):
            streams.enter_context(client.stream("/hold"))
        await_service(alice, "elastic", wanted=2, ready=2, requests=4)
        # The first has all four, so the second gets what comes next.
        assert len({client.fetch().json["job"] for _ in range(3)}) == 1
    alice.berth("service", "set", "elastic", "--scale-down-after", "1s")
    await_service(alice, "elastic", state="asleep", replicas=[])

    # Even so an update is tried out at once.
    alice.berth("service", "set", "elastic", "--env", "WORD=awake")
    assert client.fetch().json["word"] == "awake"
    assert "scaled from 1 to 2 by its load" in alice.berth("service", "events", "elastic").stdout
    alice.berth("service", "rm", "elastic")


@slow
def test_a_revision_that_is_never_ready_leaves_the_old_one_serving(alice):
    client = serve(alice, "wary", ready_path="/health", replicas=2)
    before = jobs_of(shown(alice, "wary"))
    with steady_load(client) as outcomes:
        flags = "--env", "SICK=1", "--ready-timeout", f"{3 * alice.site.slowness}s"
        failed = alice.berth("service", "set", "wary", *flags, code=1)
        assert "was not ready within" in failed.stderr
        assert "/health answers with 503" in failed.stderr

        alice.berth("service", "set", "wary", "--env", "SICK=1", "--detach")
        assert shown(alice, "wary")["state"] == "updating"
        alice.berth("service", "rollback", "wary")
    assert_all_served(outcomes)
    assert {each.json["job"] for each in outcomes} == before
    wait_until(lambda: jobs_of(shown(alice, "wary")) == before, "the others to go")

    sick = client.fetch("/sicken").json["job"]
    await_service(alice, "wary", ready=1)
    assert {client.fetch().json["job"] for _ in range(4)} == before - {sick}
    await_service(alice, "wary", ready=2)
    assert alice.wait(sick)["state"] == "stopped"
    alice.berth("service", "rm", "wary")


@slow
def test_an_update_on_a_full_site_makes_room_one_replica_at_a_time(alice):
    client = serve(alice, "full", gpus=4, replicas=2)
    with steady_load(client) as outcomes:
        alice.berth("service", "set", "full", "--env", "WORD=new")
    assert_all_served(outcomes)
    assert {each["revision"] for each in await_service(alice, "full", ready=2)["replicas"]} == {2}
    assert "to make room for" in alice.berth("service", "events", "full").stdout
    alice.berth("service", "rm", "full")


@slow
def test_a_service_that_cannot_start_says_why_and_can_be_mended(alice):
    command = "--", "sh", "-c", "echo no licence; exit 3"
    failed = alice.berth("service", "create", "broken", *command, code=1)
    assert "no licence" in failed.stderr and "code 3" in failed.stderr
    client = client_of(alice, "broken")
    assert "has no replica that is ready" in client.fetch().message
    assert "] no licence" in alice.berth("service", "logs", "broken").stdout
    wait_until(lambda: b"keeps failing" in alice.api("GET", "/notices").body, "a notice")

    (alice.cwd / "service.yaml").write_text(
        "command: python3 app.py\nenv: {WORD: mended}\nreplicas: 2\nready_path: /health\n"
    )
    with alice.popen("service", "logs", "-f", "broken") as follower:
        alice.berth("service", "set", "broken", "-f", "service.yaml")
        assert any(line.endswith("] serving mended\n") for line in follower.stdout)
        follower.kill()
    assert client.fetch().json["word"] == "mended"
    alice.berth("service", "set", "broken", "-f", "service.yaml")
    assert shown(alice, "broken")["revision"] == 2

    replica = client.fetch().json["job"]
    assert "berth service restart" in alice.berth("restart", replica, code=1).stderr
    alice.berth("service", "restart", "broken")
    assert alice.wait(replica)["state"] == "stopped"

    alice.berth("service", "set", "broken", "--time", "1s", "--detach")
    assert "run time" in await_service(alice, "broken", state="stopped")["reason"]
    alice.berth("service", "set", "broken", "--unset", "time")
    alice.berth("service", "start", "broken")
    assert client.fetch().status == 200
    alice.berth("service", "rm", "broken")


@slow
def test_a_server_on_another_port_is_told_of_the_flag(alice):
    with alice.popen("service", "create", "deaf", "--", "sleep", "1000") as waiting:
        assert any(
            "port 8000; if the server uses another, give that with --port" in line
            for line in waiting.stderr
        )
        waiting.kill()
    alice.berth("service", "rm", "deaf")


@slow
def test_tunnels_are_kept_and_requests_are_counted(alice):
    client = serve(alice, "counted")
    sent = []

    def post(path):
        sent.append(path)
        return client.fetch(path, "POST", b"x")

    wait_until(lambda: post("/").json["connection"] == post("/").json["connection"], "a reuse")
    assert {post("/rude").status for _ in range(300)} == {200}
    assert post("/fail").status == 500
    (alice.cwd / "q.json").write_text("{}")
    seen = json.loads(alice.berth("service", "try", "counted", "/p?q=1", "-f", "q.json").stdout)
    assert (seen["request"], seen["headers"]["Content-Type"]) == ("POST /p?q=1", "application/json")
    alice.berth("service", "try", "counted", "/fail", code=1)
    alice.api("POST", "/services/counted/try?path=/a%0D%0Ab", status=400)
    alice.api("POST", "/services/counted/try?type=a%0D%0Ab", status=400)

    def counts():
        total = alice.api("GET", "/services/counted/traffic").json["total"]
        return (total["requests"], total["errors"]) == (len(sent) + 2, 2) and total

    total = wait_until(counts, "every request to be counted")
    assert 0 < total["p50_ms"] <= total["p99_ms"]
    alice.site.stop()
    alice.site.start()
    assert counts() == total

    token = alice.berth("service", "token", "counted", "--expires", "1s").stdout.strip()
    brief = client.but(Authorization=f"Bearer {token}")
    assert "expired" in wait_until(lambda: (got := brief.fetch()).status == 401 and got).message
    alice.berth("service", "rm", "counted")


@slow
def test_a_subdomain_carries_websockets_under_tls(make_site):
    admin = make_site(config={"app_domain": "apps.example.com"}).admin
    client = serve(admin, "My_Echo", command=[*ECHO["command"][:3], "9000"], port=9000)
    assert client.url.startswith("http://my-echo-1.apps.example.com:")
    client = client.but(client.url.replace("http:", "https:"))
    assert client.fetch().json["headers"]["X-Forwarded-Proto"] == "https"
    connection = client.socket()
    connection.send(b"hello")
    assert connection.receive() == (BINARY, b"hello")
    admin.api("DELETE", f"/services/My_Echo/tokens/{listed(admin, 'My_Echo', 'tokens')[0]['id']}")
    with contextlib.suppress(ConnectionError):
        assert connection.stream.read(1) == b""


@slow
def test_a_service_keeps_its_port_and_stops_with_its_owner(make_site):
    site = make_site(config={"app_ports": "7610-7610", "apps": [ECHO]})
    carol = site.add_user("carol")
    carol.api("POST", "/services", {"name": "bad", "command": COMMAND, "gpus": 99}, status=400)
    client = serve(carol, "only")
    # One change made it and started it, so no crash could have left it stopped.
    assert not any("started by" in each["message"] for each in listed(carol, "only", "events"))
    again = {"name": "more", "command": COMMAND}
    assert "all in use" in carol.api("POST", "/services", again, status=409).message
    carol.api("POST", "/services", {**again, "gpus": 99}, status=400)
    repeated = carol.api("POST", "/services", {**again, "name": "only"}, status=409)
    assert "there is a service only" in repeated.message
    assert [each["name"] for each in carol.json("service", "ls")] == ["only"]
    with pytest.raises(AssertionError, match="all in use"):
        open_app(bearer(carol, site.url), client.fetch().json["job"], "echo")

    site.admin.api("PATCH", "/users/carol", {"disabled": True})
    assert "disabled" in await_service(site.admin, "carol%2Fonly", state="stopped")["reason"]
    assert client.fetch().status == 503


@slow
@pytest.mark.local_only("single-user mode")
def test_without_containers_replicas_get_ports_of_their_own(make_site):
    admin = make_site(containers=False).admin
    client = serve(admin, "plain", replicas=2)
    assert len({client.fetch().json["job"] for _ in range(4)}) == 2
    refused = admin.berth("service", "set", "plain", "--port", free_port(), code=1)
    assert "--port: in single-user mode" in refused.stderr
    admin.berth("service", "set", "plain", "--port", free_port(), "--replicas", 1)
    admin.berth("service", "set", "plain", "--env", "WORD=new")
    assert client.fetch().json["word"] == "new"


@slow
def test_requests_outlast_the_agent_and_the_time_limit_of_a_pool(make_site):
    site = make_site()
    # A replica is replaced in the last quarter of this.
    limit = min(20 * site.slowness, 200)
    site.admin.berth("pool", "set", "default", "--max-time", f"{limit}s")
    client = serve(site.admin, "lasting")
    first = client.fetch().json["job"]
    site.kill_agent()
    assert client.fetch().json["job"] == first
    with steady_load(client) as outcomes:
        assert site.admin.wait(first, timeout=limit + 120)["reason"] == "its service has retired it"
    assert_all_served(outcomes)
