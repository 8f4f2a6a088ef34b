"""The proxy in front of tenants' web apps. The real apps are in test_console.py."""

import contextlib
import hashlib
import http.client
import os
import subprocess
from urllib.parse import urlencode

import pytest
from apps import ECHO, Visitor, bearer, follow, open_app
from environments import await_state, inside, shown
from harness import BUILD, ROOT, wait_until
from machine import free_port
from web_socket import BINARY

APPS = [
    {**ECHO, "credential": "X-Key: {secret}", "ready": "/"},
    {**ECHO, "name": "other"},
    {"name": "broken", "title": "Broken", "command": "echo 'no <b>licence</b>'; exit 3"},
    {"name": "absent", "command": ["no-such-program"]},
    {"name": "files", "command": "exec python3 -m http.server {port}", "viewer": True},
    {"name": "code", "enabled": False},
]
slow_on_kubernetes = pytest.mark.slow(on="kubernetes")


@pytest.fixture(scope="module")
def site(make_module_site):
    return make_module_site(config={"apps": APPS})


@pytest.fixture(scope="module")
def alice(site):
    user = site.add_user("alice")
    user.berth("env", "create", "dev")
    return user


@pytest.fixture(scope="module")
def bob(site):
    return site.add_user("bob")


def under_tls(user):
    return bearer(user, f"https://127.0.0.1:{user.site.port}")


def opened_by(user, app="echo"):
    return open_app(under_tls(user), shown(user, "dev")["job"], app)


def assert_mirrors(connection, payload=b"hello"):
    assert connection.status == 101
    connection.send(payload)
    assert connection.receive() == (BINARY, payload)


def assert_hangs_up(connection):
    with contextlib.suppress(ConnectionError):
        assert connection.stream.read(1) == b""


def test_requests_and_websockets_pass_through_under_tls(alice):
    app = bearer(alice, opened_by(alice)["url"])
    assert app.url.startswith("https://") and not app.url.endswith(f":{alice.site.port}")
    seen = app.but(X_Key="forged", X_Forwarded_Host="forged").fetch("/a%2Fb/../%C3%A9?x=%20").json
    assert seen["request"] == "GET /a%2Fb/../%C3%A9?x=%20"
    assert "Authorization" not in seen["headers"] and len(seen["headers"]["X-Key"]) == 64
    assert seen["headers"]["Host"] == seen["headers"]["X-Forwarded-Host"] == app.host
    assert seen["headers"]["X-Forwarded-Proto"] == "https"

    data = os.urandom(5 << 20)
    for body in (data, iter([data[:7], data[7:]])):
        assert app.fetch("/", "PUT", body).json["sha256"] == hashlib.sha256(data).hexdigest()
    with app.stream("/endless") as answer:
        assert answer.readline() == b"first\n"
    with pytest.raises(http.client.IncompleteRead):
        app.fetch("/cut")
    with app.socket() as connection:
        assert_mirrors(connection)
        assert_mirrors(connection, data[:60000])


@slow_on_kubernetes
def test_berths_cookies_pass_neither_way_and_an_apps_own_reach_no_other(alice):
    browser = follow(opened_by(alice))
    sent = f"__Host-berth-session-7420=s; {browser.headers['Cookie']}; theme=dark; berth-session=s"
    assert browser.but(Cookie=sent).fetch().json["headers"]["Cookie"] == "theme=dark"

    setting = ["berth-session=x", "__Host-berth-app=x", "=berth-session=x", "key=1; HttpOnly"]
    query = urlencode([("Set-Cookie", each) for each in setting] + [("Clear-Site-Data", '"*"')])
    answer = browser.fetch(f"/?{query}")
    (kept,) = answer.headers.get_all("Set-Cookie")
    assert "Clear-Site-Data" not in answer.headers
    for visitor, expected in ((browser, "key=1"), (follow(opened_by(alice, "other")), None)):
        cookies = f"{visitor.headers['Cookie']}; {kept.split(';')[0]}"
        assert visitor.but(Cookie=cookies).fetch().json["headers"].get("Cookie") == expected


@pytest.mark.slow(on="kubernetes")
def test_another_user_is_refused_at_every_door(alice, bob):
    opened, job = opened_by(alice), shown(alice, "dev")["job"]
    bob.api("POST", f"/jobs/{job}/apps/echo", status=404)
    assert "no environment" in bob.berth("env", "open", "alice/dev", "echo", code=1).stderr
    bobs = open_app(under_tls(bob), bob.submit("sleep 600"), "echo")
    entry = bobs["link"].removeprefix(bobs["url"])
    assert Visitor(opened["url"]).fetch(entry).status == 401
    (name, value), alices = follow(bobs).headers["Cookie"].split("="), follow(opened)
    own_name = alices.headers["Cookie"].split("=")[0]
    for visitor, status in (
        (Visitor(opened["url"]), 401),
        (bearer(bob, opened["url"]), 404),
        (alices.but(Cookie=f"{name}={value}; {own_name}={value}"), 401),
        # Bob's page, in Alice's browser.
        (alices.but(Origin=bobs["url"]), 403),
        (alices.but(Sec_Fetch_Site="same-site", Sec_Fetch_Dest="iframe"), 403),
    ):
        assert visitor.fetch().status == visitor.fetch("/", "POST").status == status
        with visitor.socket() as connection:
            assert connection.status == status
    assert Visitor(opened["url"]).fetch(opened["link"].removeprefix(opened["url"])).status == 401
    with alices.but(Origin=opened["url"]).socket() as connection:
        assert_mirrors(connection)


@slow_on_kubernetes
def test_access_ends_with_the_share_the_token_or_the_session(alice, bob):
    alice.site.admin.api("POST", "/groups", {"name": "team", "members": ["alice", "bob"]})
    job = alice.submit("sleep 600")
    alice.api("PUT", f"/jobs/{job}/shares/team", {"access": "view"})
    bob.api("POST", f"/jobs/{job}/apps/echo", status=403)
    alice.api("PUT", f"/jobs/{job}/shares/team", {"access": "operate"})
    token = alice.api("POST", "/tokens", {"name": "spare"}).json
    console = under_tls(alice)
    begun = Visitor(console.url).fetch("/api/v1/session", "POST", f'{{"token": "{alice.token}"}}')
    cookie = begun.headers["Set-Cookie"].split(";")[0]
    session = Visitor(console.url, Cookie=cookie, Berth_CSRF=begun.json["csrf"])
    spare = console.but(Authorization=f"Bearer {token['token']}")
    for opener, ender, path, status in (
        (under_tls(bob), console, f"/jobs/{job}/shares/team", 404),
        (spare, console, f"/tokens/{token['id']}", 401),
        (session, session, "/session", 401),
    ):
        browser = follow(open_app(opener, job, "echo"))
        with browser.but(Origin=browser.url).socket() as talk, browser.stream("/endless") as answer:
            assert_mirrors(talk)
            assert ender.fetch(f"/api/v1{path}", "DELETE").status < 300
            assert_hangs_up(talk)
            pytest.raises(http.client.IncompleteRead, answer.read)
        assert browser.fetch().status == status


@slow_on_kubernetes
def test_any_port_opens_and_the_link_leads_only_within_it(alice):
    opened = alice.json("env", "open", "dev", 8123, "--path", "/a%20b?c=d&e")
    app = bearer(alice, opened["url"])
    assert "nothing listens on port 8123" in app.fetch().message
    inside(alice, "dev", "echo here >note; nohup python3 -m http.server 8123 >/dev/null 2>&1 &")
    wait_until(lambda: app.fetch("/note").body == b"here\n")
    assert app.fetch("/note", "HEAD").headers["Content-Length"] == "5"
    entry = opened["link"].removeprefix(app.url)
    assert Visitor(app.url).fetch(entry).headers["Location"] == "/a%20b?c=d&e"
    assert "path:" in alice.berth("env", "open", "dev", 8123, "--path", "//x", code=1).stderr


@slow_on_kubernetes
def test_an_app_that_cannot_run_says_why(alice):
    def complaint(app):
        return alice.berth("env", "open", "dev", app, code=1).stderr

    assert "Broken ended with exit code 3" in (said := complaint("broken"))
    assert "no <b>licence</b>" in said
    assert f'"berth-tools {alice.site.data}/tools"' in complaint("absent")
    for unknown in ("code", "0", "65536"):
        assert "give jupyter, tensorboard, echo," in complaint(unknown)

    program = alice.site.data / "tools/bin/no-such-program"
    program.parent.mkdir()
    program.write_text("#!/bin/sh\nsleep 1; echo '<b>late</b>'; exit 4\n")
    program.chmod(0o755)
    url = alice.api("POST", f"/jobs/{shown(alice, 'dev')['job']}/apps/absent").json["url"]
    browser = bearer(alice, url).but(Accept="text/html")
    wait_until(lambda: b"&lt;b&gt;late" in browser.fetch().body)


@pytest.mark.slow(on="kubernetes")
def test_a_viewer_shows_the_files_of_a_job_that_has_ended(alice):
    job = alice.wait(alice.submit("echo 0.93 >accuracy"))["id"]
    assert "not running any more" in alice.berth("open", job, "echo", code=1).stderr
    for _ in range(2):
        app = bearer(alice, alice.json("open", job, "files")["url"])
        assert app.fetch("/accuracy").body == b"0.93\n"
    (viewer,) = alice.api("GET", f"/jobs?name=view-{job}").json["items"]
    assert "Read-only" in alice.berth("exec", viewer["id"], "--", "touch", "x", code=1).stderr


@slow_on_kubernetes
def test_an_app_outlasts_the_server_and_its_address_outlasts_a_stop(alice):
    browser = follow(opened_by(alice))
    key = browser.fetch().json["headers"]["X-Key"]
    with browser.but(Origin=browser.url).socket() as connection:
        assert_mirrors(connection)
        alice.site.stop()
    alice.site.start()
    assert wait_until(lambda: browser.fetch().json.get("headers"))["X-Key"] == key
    alice.berth("env", "stop", "dev")
    assert "berth env start dev" in browser.fetch().message
    alice.berth("env", "start", "dev")
    assert browser.fetch().json["headers"]["X-Key"] != key


@slow_on_kubernetes
def test_a_port_goes_to_another_only_once_its_job_has_ended(make_site):
    port = free_port()
    site = make_site(config={"apps": [ECHO], "app_ports": f"{port}-{port}"})
    alice, bob = site.add_user("alice"), site.add_user("bob")
    first, second = alice.submit("sleep 600"), bob.submit("sleep 600")
    earlier = follow(open_app(under_tls(alice), first, "echo"))
    assert "widen app_ports" in bob.berth("open", second, "echo", code=1).stderr
    alice.berth("stop", first)
    alice.wait(first)
    opened = open_app(under_tls(bob), second, "echo")
    assert opened["url"] == earlier.url and earlier.fetch().status == 401
    answer = earlier.fetch(opened["link"].removeprefix(opened["url"]))
    assert answer.status == 303 and "storage" in answer.headers["Clear-Site-Data"]


@contextlib.contextmanager
def nginx(site, folder):
    """With the settings that docs/apps.md gives. Yields its port."""
    port = free_port()
    advice = (ROOT / "docs/apps.md").read_text().split("```nginx\n")[1].split("```")[0]
    for written, real in {
        "listen 443": f"listen 127.0.0.1:{port}",
        "127.0.0.1:7420": f"127.0.0.1:{site.port}",
        "/etc/berth/server": str(site.state / "keys/tls"),
    }.items():
        advice = advice.replace(written, real)
    spools = "".join(
        f"{kind}_temp_path .;" for kind in ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
    )
    (folder / "nginx.conf").write_text(
        "daemon off; master_process off; pid pid; events {}\n"
        f"http {{ access_log off; {spools}\n{advice} }}"
    )
    program = subprocess.check_output([ROOT / "scripts/install-tool", "nginx"], text=True).strip()
    with subprocess.Popen([program, "-p", folder, "-e", "stderr", "-c", "nginx.conf"]) as process:
        try:
            wait_until(lambda: (folder / "pid").exists() or process.poll() is not None, "nginx")
            yield port
        finally:
            process.terminate()


@slow_on_kubernetes
def test_each_app_has_a_subdomain_behind_nginx(make_site, tmp_path):
    site = make_site(config={"apps": APPS, "app_domain": "*.Apps.example.com"})
    alice, bob = site.add_user("alice"), site.add_user("bob")
    job = alice.submit("sleep 600")
    with nginx(site, tmp_path) as port:
        console = bearer(alice, f"https://berth.example.com:{port}")
        opened, other = open_app(console, job, "echo"), open_app(console, job, "other")
        assert opened["url"] == f"https://echo-1.apps.example.com:{port}" != other["url"]
        browser = follow(opened).but(Origin=opened["url"])
        assert browser.fetch("/api/v1/info").json["request"] == "GET /api/v1/info"
        assert browser.fetch("/", "PUT", bytes(3 << 20)).status == 200
        with browser.socket() as connection, browser.stream("/endless") as answer:
            assert_mirrors(connection)
            assert answer.readline() == b"first\n"
        assert browser.but(other["url"], Origin=other["url"]).fetch().status == 401
        assert browser.but(Origin=other["url"]).fetch().status == 403
        assert bearer(bob, opened["url"]).fetch().status == 404


@pytest.mark.slow
@slow_on_kubernetes
def test_a_busy_app_and_typing_keep_an_environment_and_heartbeats_do_not(make_site):
    app = {**ECHO, "busy_path": "/", "busy_pattern": '"busy": true', "heartbeat": 4}
    site = make_site(config={"apps": [app], "sample_seconds": 0.25})
    alice, sent = site.add_user("alice"), {"busy": b"ping", "typing": b"a key", "idle": b"ping"}
    with contextlib.ExitStack() as stack:
        tabs = {}
        for name in sent:
            alice.berth("env", "create", name)
            url = alice.json("env", "open", name, "echo")["url"]
            tabs[name] = stack.enter_context(bearer(alice, url).socket())
        inside(alice, "busy", "touch /tmp/busy")
        site.admin.berth("env", "policy", "--idle-after=3s", "--notice=1s", "--idle-action=stop")

        def has_stopped(name):
            for each, tab in tabs.items():
                with contextlib.suppress(OSError):
                    tab.send(sent[each])
            return shown(alice, name)["state"] == "stopped"

        wait_until(lambda: has_stopped("idle"))
        assert [shown(alice, name)["state"] for name in ("busy", "typing")] == ["running"] * 2
        inside(alice, "busy", "rm /tmp/busy")
        wait_until(lambda: has_stopped("busy"))
        assert shown(alice, "typing")["state"] == "running"
    await_state(alice, "typing", "stopped")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("apps: [{name: mine}]", "apps: item 1: command: this key is required"),
        ("apps: [{name: My App, command: x}]", "small letters"),
        ("apps: [{name: jupyter, busy_pattern: '('}]", "busy_pattern"),
        ("apps: {name: x}", "expected a list"),
        ("app_ports: 7599-7500", "such as 7500-7599"),
        ("app_domain: https://apps.example.com", "no scheme"),
    ],
)
def test_settings_that_cannot_work_are_refused(tmp_path, text, words):
    (tmp_path / "berthd.yaml").write_text(text)
    command = [BUILD / "berthd", "--state", "state", "--config", "berthd.yaml"]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=30)
    assert ended.returncode == 2 and words in ended.stderr, ended.stderr
