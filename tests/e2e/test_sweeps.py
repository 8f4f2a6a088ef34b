"""Sweeps: their runs, their limit, early stopping and the best run."""

import pytest
from harness import wait_until

pytestmark = pytest.mark.slow(on="kubernetes")


def states(user, sweep):
    return [run["state"] for run in user.api("GET", f"/sweeps/{sweep}").json["runs"]]


def await_states(user, sweep, *expected):
    wait_until(lambda: states(user, sweep) == list(expected), f"runs {expected}", pause=0.1)


def test_poor_runs_make_way_across_a_crash_and_the_best_becomes_a_model(any_site):
    admin, go = any_site.admin, any_site.share / "go"
    script = (
        f"echo berth: step=1 score=$q; until [ -e {go} ]; do sleep 0.1; done;"
        " echo {{q}} >result; echo berth: step=1 score={{q}}5"
    )
    flags = ["-p", "q=2,1,3", "--concurrency", 1, "--maximize", "score", "--halving-step", 1]
    admin.berth("sweep", "create", "s", *flags, "--", "sh", "-c", script)
    await_states(admin, "s", "running", "waiting", "waiting")
    admin.berth("sweep", "best", "s", code=1)
    any_site.kill()
    any_site.start()
    admin.berth("sweep", "set", "s", "--concurrency", 2)
    await_states(admin, "s", "running", "halved", "running")
    go.touch()
    sweep = admin.json("sweep", "wait", "s")
    assert (sweep["state"], sweep["counts"]) == ("finished", {"succeeded": 2, "halved": 1})
    assert [job["name"] for job in admin.api("GET", "/jobs").json["items"]] == ["s-3", "s-2", "s-1"]
    assert "better score at step 1" in admin.job(sweep["runs"][1]["job"])["reason"]
    assert int(admin.berth("sweep", "best", "s").stdout) == sweep["runs"][2]["job"]

    model = admin.json("model", "create", "m", "--sweep", "s")
    assert (model["metrics"], model["lineage"]["parameters"]) == ({"score": 35}, {"q": 3})
    assert model["lineage"]["sweep"] == sweep["id"] and model["contents"][0]["path"] == "result"


def test_a_table_with_one_bad_row_submits_nothing(admin):
    def create(table, *flags, code):
        (admin.cwd / "runs.csv").write_bytes(table)
        flags = ["--csv", "runs.csv", "--cpus", "{{n}}", *flags]
        return admin.berth("sweep", "create", "t", *flags, "--", "echo", "{{word}}", code=code)

    refusal = create(b"n;word\r\n1;a\r\n9999;b\r\n", "--concurrency", 1, code=1).stderr
    assert "--cpus" in refusal and "line 3" in refusal
    for flag in ("--csv", "-f"):
        assert (
            "berth sweep create NAME --csv" in admin.berth("run", flag, "runs.csv", code=2).stderr
        )
    assert (
        "--random N" in admin.berth("sweep", "create", "r", "-p", "a=0..1", "true", code=1).stderr
    )
    assert admin.json("sweep", "ls") == [] == admin.api("GET", "/jobs").json["items"]
    shown = create(b"n;word\r\n0,5;3.10\r\n;007\r\n", "-p", "n=2", "--wait", code=0).stdout
    assert "2 succeeded" in shown
    runs = admin.json("sweep", "show", "t")["runs"]
    assert [admin.log(run["job"]) for run in runs] == ["3.10\n", "007\n"]
    assert [admin.job(run["job"])["spec"]["cpus"] for run in runs] == [0.5, 2]


@pytest.mark.slow
def test_a_sweep_waits_out_a_refusal_and_can_be_stopped_and_resumed(site):
    ann, bob = site.add_user("ann"), site.add_user("bob")
    ann.berth("secret", "create", "KEY", input="k")
    ann.berth("template", "create", "t", "--secret", "KEY", "-p", "x=0.5", "--", "sleep", "1000")
    (ann.cwd / "s.yaml").write_text(
        "template: t\nparam:\n  x: {min: 0, max: 1}\nrandom: 3\nseed: 5\nconcurrency: 1\n"
    )
    sweep = int(ann.berth("sweep", "create", "s", "-f", "s.yaml").stdout)
    runs = ann.json("sweep", "show", sweep)["runs"]
    assert len({run["parameters"]["x"] for run in runs} - {0, 1}) == 3
    bob.api("POST", f"/sweeps/{sweep}/stop", status=404)
    assert bob.json("sweep", "ls") == [] and len(site.admin.json("sweep", "ls")) == 1

    ann.berth("template", "rm", "t")
    ann.berth("secret", "rm", "KEY")
    ann.berth("stop", runs[0]["job"])
    assert "KEY" in wait_until(lambda: ann.json("sweep", "show", "s")["problem"], "a refusal")
    ann.berth("rm", runs[0]["job"])
    ann.berth("secret", "create", "KEY", input="k")
    await_states(ann, sweep, "removed", "running", "waiting")
    assert "stop it first" in ann.berth("sweep", "rm", "s", code=1).stderr
    ann.berth("sweep", "stop", "s")
    await_states(ann, sweep, "removed", "stopped", "waiting")
    ann.berth("sweep", "wait", "s", code=1)
    ann.berth("sweep", "start", "s")
    await_states(ann, sweep, "removed", "stopped", "running")
    ann.berth("sweep", "stop", "s")
    ann.berth("sweep", "rm", "s")
    assert len(ann.api("GET", "/jobs").json["items"]) == 2


@pytest.mark.slow
def test_runs_keep_the_version_of_their_model_and_vary_a_jobs_option(site):
    ann, go = site.add_user("ann"), site.share / "go"
    (ann.cwd / "w").write_text("old")
    ann.berth("model", "create", "m", "--from", "w")
    script = f"until [ -e {go} ]; do sleep 0.1; done; echo --batch-size 1; cat $BERTH_MODEL_DIR/w"
    body = {"name": "s", "job": ann.submit(script), "model": "m", "concurrency": 1}
    ann.api("POST", "/sweeps", {**body, "param": "batch_size=8,16"}, 201)
    (ann.cwd / "w").write_text("new")
    ann.berth("model", "create", "m", "--from", "w")
    go.touch()
    logs = [ann.log(run["job"]) for run in ann.json("sweep", "wait", "s")["runs"]]
    assert logs == ["--batch-size 8\nold", "--batch-size 16\nold"]
    told = [each["subject"] for each in ann.api("GET", "/notices").json["items"]]
    assert [subject for subject in told if "Job 1 " not in subject] == ["Sweep s has finished"]
