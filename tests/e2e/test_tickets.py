"""Tickets, and the requests that they carry."""

import pytest

pytestmark = pytest.mark.slow(on="kubernetes")


def test_a_ticket_keeps_its_jobs_diagnostics_and_goes_through_its_states(site):
    admin, ann, bob = site.admin, site.add_user("ann"), site.add_user("bob")
    job = ann.wait(ann.submit("echo out of luck; exit 3"))["id"]
    bob.berth("ticket", "open", "Not mine", "--job", job, code=1)
    ticket = int(ann.berth("ticket", "open", "It fails", "--job", job, "-m", "Why?").stdout)
    ann.berth("rm", job)
    attached = admin.json("ticket", "show", ticket)["diagnostics"]
    assert (attached["job"]["exit_code"], attached["last_lines"]) == (3, ["out of luck"])
    assert bob.json("ticket", "ls") == []
    bob.api("PATCH", f"/tickets/{ticket}", {"text": "Me too"}, 404)

    assert "no administrator" in admin.berth("ticket", "assign", ticket, "bob", code=1).stderr
    assert "asks for nothing" in admin.berth("ticket", "approve", ticket, code=1).stderr
    admin.berth("ticket", "assign", ticket, "admin")
    admin.berth("ticket", "ask", ticket, "Which image?")
    ann.berth("ticket", "comment", ticket, "The usual")
    assert [each["state"] for each in admin.json("ticket", "ls", "--assignee", "admin")] == ["open"]
    ann.berth("ticket", "close", ticket)
    assert ann.json("ticket", "ls") == [] and len(ann.json("ticket", "ls", "--all")) == 1
    comments = ann.json("ticket", "show", ticket)["comments"]
    assert [each["state"] for each in comments] == [None, "waiting", "open", "closed"]
    assert "Which image?" in ann.berth("ticket", "show", ticket).stdout


def test_all_administrators_hear_once_the_assignee_is_none(site):
    admin, ann, bob = site.admin, site.add_user("ann"), site.add_user("bob", role="administrator")
    ticket = ann.api("POST", "/tickets", {"title": "Help"}).json["id"]
    admin.api("PATCH", f"/tickets/{ticket}", {"assignee": "bob"})
    admin.api("PATCH", "/users/bob", {"role": "member"})
    ann.api("PATCH", f"/tickets/{ticket}", {"text": "Anybody?"})
    heard = [b"Anybody?" in each.api("GET", "/notices").body for each in (admin, bob)]
    assert heard == [True, False]


def test_approving_gives_what_was_asked_for_and_only_once(site):
    def ask(*flags, code=0):
        done = ann.berth("ticket", "open", "Please", *flags, code=code)
        return done.stderr if code else int(done.stdout)

    admin, ann = site.admin, site.add_user("ann")
    admin.berth("group", "create", "others")
    assert "a group that you are in" in ask("--group", "others", "--max-gpus", 9, code=1)
    assert "max_gpus" in ask("--max-gpus", "many", code=1)
    assert "nowhere" in ask("--pool", "nowhere", "--max-gpus", 9, code=1)
    assert "urgent alone" in ask("--urgent", "--max-gpus", 9, code=1)
    tickets = [ask("--max-gpus", 6), ask("--max-size", "3T"), ask("--urgent")]
    declined = ask("--max-gpus", 8)
    ann.api("PATCH", f"/tickets/{tickets[0]}", {"state": "approved"}, 403)
    admin.berth("quota", "set", "--user", "ann", "--max-gpus", 4)
    assert (
        "quota for user ann: max-gpus 6 (now 4)" in ann.berth("ticket", "show", tickets[0]).stdout
    )
    for ticket in tickets:
        admin.berth("ticket", "approve", ticket)
    admin.berth("ticket", "decline", declined, "Not now")
    assert [each["max_gpus"] for each in ann.json("quota", "ls")] == [6]
    assert ann.json("volume", "show", "home")["max_bytes"] == 3 << 40
    assert ann.json("ticket", "show", tickets[1])["present_limits"] == {"max_size": "3T"}
    assert ann.json("user", "show", "ann")["urgent"]
    assert "has been approved" in ann.berth("ticket", "reopen", tickets[0], code=1).stderr
    assert "(declined): Please" in ann.api("GET", "/notices").json["items"][0]["subject"]
