"""Notices and alerts. Webhooks go to stand-ins on loopback; the mail server is real."""

import hmac
import json
import os
import signal
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from harness import wait_until
from mail_server import mail_fixture  # noqa: F401
from readings import StandInCards

QUICK = {"sample_seconds": 0.1}
SMALL = {"cpus": 0.1, "memory": "64M"}


class Receiver(ThreadingHTTPServer):
    """Keeps what it takes, which is nothing while its `status` is an error."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):  # noqa: N802
            body, status = self.rfile.read(int(self.headers["Content-Length"])), self.server.status
            if status == 200:
                self.server.posts.append((self.path, self.headers, body))
            self.send_response(status)
            self.end_headers()

    def __init__(self):
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.posts, self.status, self.host = [], 200, f"127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()


@pytest.fixture
def receiver():
    with Receiver() as server:
        yield server
        server.shutdown()


def subjects(user, about=""):
    notices = user.api("GET", "/notices").json["items"]
    return [each["subject"] for each in reversed(notices) if about in each["subject"]]


def await_subject(user, text):
    return wait_until(lambda: subjects(user, text), f"a notice with {text!r}", pause=0.05)


def states(user, rule):
    alerts = user.api("GET", f"/alerts?all=true&rule={rule}").json["items"]
    return sorted((each["subject"], each["state"]) for each in alerts)


def await_states(user, rule, *wanted):
    def look():
        return [state for _, state in states(user, rule)] == list(wanted)

    wait_until(look, f"{rule} to be {wanted}", pause=0.05)


def webhook(user, name):
    return next(each for each in user.api("GET", "/webhooks").json["items"] if each["name"] == name)


@pytest.mark.slow(on="kubernetes")
def test_a_failure_reaches_its_owner_signed_and_only_at_an_allowed_host(make_site, receiver):
    site = make_site(config={"webhook_hosts": [receiver.host]})
    ann = site.add_user("ann")
    other_name = {"name": "no", "url": f"http://localhost:{receiver.server_port}/"}
    assert "webhook_hosts" in ann.api("POST", "/webhooks", other_name, 400).message
    settings = {"name": "own", "url": f"http://{receiver.host}/key", "secret": "hush"}
    shown = ann.api("POST", "/webhooks", settings).body
    assert b"hush" not in shown and b"/key" not in shown

    job = ann.submit("exit 3", name="训练", **SMALL)
    ((path, headers, body),) = wait_until(lambda: receiver.posts, "the post")
    signature = hmac.new(b"hush", headers["Berth-Timestamp"].encode() + b"." + body, "sha256")
    assert (path, headers["Berth-Signature"]) == ("/key", f"sha256={signature.hexdigest()}")
    (notice,) = ann.json("alert", "inbox")
    assert notice["subject"] == json.loads(body)["subject"] == f"Job {job} (训练) failed"
    assert "exited with code 3" in notice["body"] and not subjects(site.admin, "Job")
    ann.api("POST", "/notices/read", {})
    assert ann.api("GET", "/inbox").json["unread"] == 0


@pytest.mark.slow
def test_delivery_outlasts_a_crash_and_a_dead_receiver_delays_no_other(
    make_site, receiver, mail, tmp_path
):
    mail.start()
    site = make_site(config={"mail": mail.settings, "webhook_hosts": ["127.0.0.1"]})
    ann = site.add_user("ann", email="ann@example.org")
    (tmp_path / "login").write_text("Basic YTpi\n")
    sms = ("--format=sms", "--to=+1", "--template=To={{to}}&Body={{text}}", "--kind=job_failed")
    login = ("--authorization-file", tmp_path / "login")
    ann.berth("alert", "webhook", "create", "sms", f"--url=http://{receiver.host}/", *sms, *login)
    ann.berth("alert", "mail", "--mute=job_ended", "--mute=job_failed")
    assert ann.json("alert", "mail", "--unmute=job_failed")["muted"] == ["job_ended"]
    receiver.status = 503
    assert "status 503" in ann.berth("alert", "webhook", "test", "sms", code=1).stderr

    with socket.create_server(("127.0.0.1", 0)) as mute:
        url = f"http://127.0.0.1:{mute.getsockname()[1]}/"
        ann.berth("alert", "webhook", "create", "mute", "--url", url)
        ann.wait(ann.submit("true", **SMALL))
        job = ann.submit("exit 3", name="a&b", **SMALL)
        assert mail.await_subjects(1) == [f"[Berth] Job {job} (a&b) failed"]
        assert "503" in wait_until(lambda: webhook(ann, "sms")["problem"], "a failed try")
        assert webhook(ann, "mute")["waiting"] == 2
        site.kill()
        receiver.status = 200
        site.start()
        ((_, headers, body),) = wait_until(lambda: receiver.posts, "the post")
    assert body.startswith(b"To=%2B1&Body=") and b"%28a%26b%29%20failed" in body
    assert headers["Authorization"] == "Basic YTpi"
    wait_until(lambda: webhook(ann, "sms")["delivered_at"], "the delivery to be noted")
    ann.berth("alert", "webhook", "set", "sms", "--unset", "kind")
    ann.berth("alert", "webhook", "rm", "mute")
    assert [(each["kinds"], each["waiting"]) for each in ann.json("alert", "webhook", "ls")] == [
        ([], 0)
    ]
    assert "YTpi" not in site.admin.api("GET", "/audit").body.decode()
    ann.berth("user", "set", "ann", "--no-email")
    assert ann.json("user", "show", "ann")["email"] is None


@pytest.mark.slow
def test_owners_hear_of_sick_jobs_idle_environments_and_their_own_alerts(make_site):
    site = make_site(config=QUICK)
    admin, ann, bob = site.admin, site.add_user("ann"), site.add_user("bob")
    rule = ("alert", "rule", "create", "lazy", "--level=worker", "--metric=cpu", "--below=50")
    assert "administrator" in ann.berth(*rule, code=1).stderr
    job = ann.submit("echo CUDA out of memory; sleep 600", workers=2, **SMALL)
    await_subject(ann, "looks sick")
    bob.berth("alert", "silence", "create", f"--subject=job/{job}", "--for=1h", code=1)
    ann.berth("alert", "silence", "create", f"--subject=job/{job}", "--for=1h")
    admin.berth(*rule)
    await_states(ann, "lazy", "silenced", "silenced")
    assert not subjects(ann, "lazy") and not states(bob, "lazy")
    ann.berth("alert", "silence", "rm", ann.json("alert", "silence", "ls")[0]["id"])
    assert await_subject(ann, "lazy") == [f"Warning: lazy on job/{job}/worker/0 and 1 more"]
    ann.api("POST", f"/jobs/{job}/stop", {"grace": "0s"})
    await_states(admin, "lazy", "resolved", "resolved")
    assert not subjects(admin, "lazy")

    admin.berth("env", "policy", "--idle-after=2s", "--notice=1s", "--idle-action=stop")
    bob.berth("env", "create", "desk", "--cpus=0.1", "--memory=64M")
    await_subject(bob, "Environment desk stopped")
    assert "unless it is used" in subjects(bob, "Environment desk")[0]


@pytest.mark.slow
def test_a_spent_budget_is_told_to_its_user_and_the_administrators(make_site):
    site = make_site(config=QUICK)
    ann, bob = site.add_user("ann"), site.add_user("bob")
    site.admin.berth("budget", "set", "--user=ann", "--amount=0")
    assert await_subject(ann, "budget") == await_subject(site.admin, "budget")
    assert not subjects(bob)
    site.admin.api("POST", "/groups", {"name": "lab", "owners": ["bob"], "members": ["ann"]})
    site.admin.berth("budget", "set", "--group=lab", "--amount=0")
    assert await_subject(bob, "lab") and not subjects(ann, "lab")


@pytest.mark.slow
def test_a_nodes_disk_and_its_quarantine_raise_alerts(make_site):
    admin = make_site(config=QUICK).admin
    admin.berth("alert", "rule", "set", "node-disk-full", "--above=0", "--for=0")
    await_states(admin, "node-disk-full", "firing")
    (node,) = admin.json("node", "ls")
    admin.api("POST", f"/nodes/{node['name']}/quarantine", {"reason": "it smells of smoke"})
    await_subject(admin, f"Critical: node-faulty on node/{node['name']}")
    assert "smells of smoke" in admin.berth("alert", "ls").stdout
    assert len(admin.json("alert", "rule", "ls")) == 14


@pytest.mark.slow
@pytest.mark.local_only("gives the server's own agent a stand-in for NVML")
def test_a_hot_card_makes_one_alert_even_across_a_restart(make_site, tmp_path):
    cards = StandInCards(tmp_path, 2)
    site = make_site(containers=False, simulate=None, env=cards.env, config=QUICK)
    admin = site.admin
    admin.berth("alert", "rule", "set", "gpu-hot", "--above=70", "--for=1s")
    cards.set(1, temperature=75)
    await_subject(admin, "Warning: gpu-hot")
    assert "GPU temperature is 75 °C, above 70 °C" in admin.berth("alert", "ls").stdout
    site.kill()
    admin = site.start().admin
    cards.set(0, temperature=40, xids=79)
    assert await_subject(admin, "Critical: gpu-faulty")[0].endswith("/gpu/0")
    cards.set(1, temperature=40)
    await_subject(admin, "Resolved: gpu-hot")
    ((subject, state),) = states(admin, "gpu-hot")
    assert subject.endswith("/gpu/1") and state == "resolved"
    assert len(subjects(admin, "gpu-hot")) == 2


@pytest.mark.slow
def test_a_silent_agent_and_stuck_mail_raise_alerts(make_site, mail):
    site = make_site(config={**QUICK, "mail": mail.settings})
    admin, agent = site.admin, site.agent_pid()
    admin.berth("user", "set", "admin", "--email=root@example.org")
    admin.berth("alert", "rule", "set", "node-down", "--for=0")
    admin.berth("alert", "rule", "set", "mail-stuck", "--above=0")
    os.kill(agent, signal.SIGSTOP)
    try:
        await_states(admin, "node-down", "firing")
        await_states(admin, "mail-stuck", "firing")
    finally:
        os.kill(agent, signal.SIGCONT)
    mail.start()
    await_subject(admin, "Resolved: node-down")
    await_subject(admin, "Resolved: mail-stuck")


@pytest.mark.slow
@pytest.mark.local_only("gives the server's own agent a stand-in for NVML")
def test_a_driver_that_stops_answering_raises_an_alert(make_site, tmp_path):
    cards = StandInCards(tmp_path, 1)
    admin = make_site(containers=False, simulate=None, env=cards.env, config=QUICK).admin
    admin.berth("alert", "rule", "set", "driver-down", "--for=0")
    cards.set(0, hang=1)
    await_states(admin, "driver-down", "firing")
    cards.set(0)
    await_states(admin, "driver-down", "resolved")
