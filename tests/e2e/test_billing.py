"""Prices, statements, budgets and reservations. tests/unit/usage has the arithmetic."""

from decimal import ROUND_HALF_UP, Decimal

import pytest
from harness import wait_until
from mail_server import mail_fixture  # noqa: F401
from readings import QUICK
from scheduling import enqueue, from_now, items, refusal, start, stop
from test_usage import seconds, table

pytestmark = pytest.mark.slow

# One GPU then costs a cent for each millisecond.
DEAR = "36000"


def amounts(statement):
    return {(line["item"], line["user"]): Decimal(line["amount"]) for line in statement["items"]}


def held_ms(attempt):
    return round(1000 * (seconds(attempt["ended_at"]) - seconds(attempt["started_at"])))


def test_a_statement_is_exact_and_private_and_stays(site):
    admin, ada, eve = site.admin, site.add_user("ada"), site.add_user("eve")
    admin.api("POST", "/groups", {"name": "vision", "members": ["ada"]})
    admin.api("POST", "/pools", {"name": "fast", "gpu_indexes": [0]})
    admin.berth("price", "set", "gpu", "1")
    admin.berth("price", "set", "gpu", "123456.789", "--pool", "fast")
    job = ada.wait(ada.submit("true", gpus=0.3, pool="fast"))["id"]
    cost = Decimal("123456.789") * Decimal("0.3") * held_ms(items(admin, "/history")[0]) / 3600000
    statement = ada.api("GET", "/statement").json
    assert Decimal(statement["total"]) == cost.quantize(Decimal("0.01"), ROUND_HALF_UP) > 0
    assert eve.json("statement")["items"] == []
    assert f"so far: {statement['total']}" in ada.berth("statement").stdout
    assert table(admin.berth("statement", "--by", "group", "--csv").stdout) == [
        {"group": "vision", "amount": statement["total"]}
    ]

    ada.berth("rm", job)
    for path in ("/pools/fast", "/groups/vision", "/users/ada"):
        admin.api("DELETE", path)
    admin.berth("price", "set", "gpu", "9", "--start", "2999-01")
    assert admin.json("statement") == statement
    assert site.add_user("ada").json("statement")["items"] == []


def test_bad_prices_are_refused_and_the_past_is_guarded(make_site):
    admin = make_site(containers=False).admin
    for body, status in [
        ({"price": "-1"}, 400),
        ({"price": "0.0000000001"}, 400),
        ({"resource": "disk"}, 400),
        ({"resource": "storage", "pool": "default"}, 400),
        ({"start": "2030-02-30"}, 400),
        ({"pool": "none"}, 404),
        ({"start": "2024-01"}, 409),
    ]:
        admin.api("POST", "/prices", {"resource": "gpu", "price": "1", **body}, status)
    for price in ("0.1", "0.3"):
        admin.berth("price", "set", "cpu", price, "--start", "2024-01", "--backdate")
    (price,) = items(admin, "/prices")
    assert (price["price"], price["unit"]) == ("0.30", "CPU-hour")
    assert "--backdate" in admin.berth("price", "rm", price["id"], code=1).stderr
    admin.berth("price", "rm", price["id"], "--backdate")
    assert admin.json("price", "ls") == []
    admin.api("GET", "/statement?month=2030-13", status=400)
    assert admin.json("statement", "2999-01")["total"] == "0.00"


@pytest.mark.local_only("the server's time zone is set by its environment")
def test_a_month_ends_by_the_sites_clock(make_site):
    site = make_site(containers=False, env={"TZ": "Asia/Shanghai"})
    first, last = (int(1000 * seconds(f"2024-01-31T{hour}:00:00Z")) for hour in (14, 19))
    site.sql(
        "WITH RECURSIVE ids (id) AS (SELECT 100001 UNION ALL SELECT id + 1 FROM ids"
        " WHERE id < 112000) INSERT INTO holdings (id, job_id, user_id, user_name, pool, gpu_milli,"
        f" start_ms, end_ms) SELECT id, id, 1, 'admin', 'default', 1, {first}, {last} FROM ids"
    )
    admin = site.admin
    admin.berth("price", "set", "gpu", "0.1", "--start", "2024-01", "--backdate")
    totals = [admin.json("statement", month)["total"] for month in ("2024-01", "2024-02")]
    assert totals == ["2.40", "3.60"]
    months = ("usage", "--by", "month", "--since", "2024-01", "--until", "2024-03")
    assert [line["gpu_hours"] for line in admin.json(*months)] == [24, 36]
    assert [line["gpu_hours"] for line in admin.json(*months, "--zone", "UTC")] == [60, 0]


def test_a_budget_warns_and_then_blocks(make_site, mail):
    mail.start()
    site = make_site(config={**QUICK, "mail": mail.settings})
    admin, ada, eve = site.admin, site.add_user("ada"), site.add_user("eve")
    admin.api("POST", "/groups", {"name": "lab"})
    admin.api("POST", "/groups", {"name": "vision", "parent": "lab", "members": ["ada"]})
    admin.berth("price", "set", "gpu", DEAR)
    first = ada.wait(ada.submit("true", gpus=1))["id"]
    spent = Decimal(ada.json("statement")["total"])
    budget = ("budget", "set", "--group", "lab")
    admin.berth(*budget, "--amount", spent + 1, "--warn-percent", 1, "--block", "--email", "lead")
    warning = f'group "lab" has spent {spent} of this month\'s budget of {spent + 1}'
    assert warning in ada.berth("run", "--detach", "--", "true").stderr
    assert warning in ada.berth("env", "create", "box").stderr
    assert "budget" not in eve.berth("run", "--detach", "--", "true").stderr
    assert items(eve, "/budgets") == [] and items(ada, "/budgets")[0]["state"] == "near"
    ada.api("PATCH", "/budgets", {"group": "lab", "amount": "1000000"}, 403)

    running = start(ada, gpus=1)
    wait_until(lambda: items(ada, "/budgets")[0]["state"] == "spent", pause=0.1)
    assert "new work is refused" in refusal(ada, 403)
    ada.api("POST", f"/jobs/{first}/restart", status=403)
    assert "new work is refused" in ada.berth("env", "create", "other", code=1).stderr
    assert ada.job(running)["state"] == "running"
    eve.submit("true")
    assert mail.await_subjects(2)[0] == f"Berth: {warning}"

    admin.berth(*budget, "--no-block")
    assert "has spent" in ada.berth("run", "--detach", "--", "true").stderr
    assert [to for to, *_ in mail.letters] == ["lead@example.org"] * 2
    admin.api("PATCH", "/budgets", {"user": "eve"}, 400)
    admin.api("PATCH", "/budgets", {"user": "eve", "amount": "0", "block": True})
    refusal(eve, 403)
    admin.berth("budget", "rm", "--user", "eve")
    eve.submit("true")


def test_reserved_gpus_are_kept_charged_renewed_and_cancelled(make_site):
    site = make_site(config=QUICK)
    admin, ada, eve = site.admin, site.add_user("ada"), site.add_user("eve")
    admin.api("POST", "/groups", {"name": "vision", "members": ["ada"]})
    admin.berth("price", "set", "gpu", DEAR)
    terms = {"group": "vision", "gpus": 6, "price": "3600", "months": 1}
    admin.berth("reservation", "create", "q1", *(f"--{k}={v}" for k, v in terms.items()))
    for body, status in [
        ({"name": "q1", "gpus": 1}, 409),
        ({"gpus": 3}, 409),
        ({"gpus": 1, "end": "2999-01"}, 400),
        ({"gpus": 1, "start": "2024-01"}, 400),
        ({"group": "none"}, 404),
    ]:
        admin.api("POST", "/reservations", {**terms, "name": "more", **body}, status)
    assert "q1" in admin.api("DELETE", "/groups/vision", status=409).message

    assert [each["guaranteed_gpus"] for each in ada.json("quota", "ls")] == [6]
    assert "guarantees take 6" in refusal(eve, 400, gpus=3)
    unreserved = start(eve, gpus=2)
    waiting = enqueue(eve, "others' guarantees", gpus=1)
    ada.wait(ada.submit("true", gpus=2))
    admin.berth("reservation", "renew", "q1", "--months", 2, "--price", "1")
    first, second = items(ada, "/reservations")
    assert (second["start"], second["gpus"], second["state"]) == (first["end"], 6, "upcoming")
    assert items(eve, "/reservations") == []
    assert eve.job(waiting)["state"] == "pending"
    admin.berth("reservation", "cancel", "q1")
    eve.wait(waiting, "running")
    (term,) = items(admin, "/reservations")
    lines = amounts(admin.api("GET", "/statement?group=vision").json)
    assert lines["gpu", "ada"] == -lines["covered", None] > 0
    length = Decimal(held_ms({"started_at": term["start"], "ended_at": term["end"]}))
    assert lines["reservation", None] == (6 * length / 1000).quantize(
        Decimal("0.01"), ROUND_HALF_UP
    )

    stop(eve, waiting), stop(eve, unreserved)
    admin.api("POST", "/reservations/q1/renew", {"end": from_now(3)})
    request = {"command": "true", "gpus": 3}
    wait_until(lambda: eve.api("POST", "/jobs", request, any).status == 201, pause=0.2)
    assert [each["state"] for each in items(admin, "/reservations")] == ["cancelled", "ended"]
    admin.api("DELETE", "/groups/vision")
