"""The scheduler as people drive it from the command line."""

import re
from datetime import datetime, timedelta, timezone

import pytest

# The engine only runs the odd job for these.
pytestmark = pytest.mark.slow(on="kubernetes")

SLEEP = ("--", "sleep", "600")
TOKYO = {"TZ": "JST-9"}


def detach(user, *flags, **options):
    return int(user.berth("run", "-d", "--no-upload", *flags, *SLEEP, **options).stdout)


def record(user, *command):
    """The labelled lines that a `show` starts with."""
    lines = user.berth(*command).stdout.split("\n\n")[0].splitlines()
    return {label: value.strip() for label, value in (line.split(":", 1) for line in lines)}


def instant(text):
    return datetime.fromisoformat(text.replace("Z", "+00:00"))


def test_every_flag_reaches_the_spec(admin):
    node = admin.json("node", "ls")[0]["name"]
    admin.berth("node", "set", node, "--label", "rack=a")
    admin.berth("group", "create", "vision", "--owner", "admin")
    admin.berth("size", "create", "small", "--cpus", "2")
    first = detach(admin, "--gpu-memory", "4G", "--begin", "1h")
    job = detach(
        admin,
        *("--gpus", "0.25", "--workers", 2, "--disk", "64M", "--size", "small", "--fit"),
        *("--pool", "default", "--group", "vision", "--priority", "high", "--preemptible"),
        *("--gpu-model", "a100", "--label", "rack=a", "--near", "imagenet", "--heavy-reader"),
        *("--after", first, "--after-success", first, "--after-failure", first),
        *("--time", "1h", "--warn-before", "10m", "--warn-signal", "USR1", "--requeue"),
    )
    assert admin.job(first)["spec"]["gpu_memory"] == "4G"
    expected = {
        **{"gpus": 0.25, "workers": 2, "disk": "64M", "size": "small", "fit": True},
        **{"pool": "default", "group": "vision", "priority": "high", "preemptible": True},
        **{"gpu_model": "a100", "label": ["rack=a"], "near": "imagenet", "heavy_reader": True},
        **{"after": [first], "after_success": [first], "after_failure": [first]},
        **{"time": "1h", "warn_before": "10m", "warn_signal": "USR1", "requeue": True},
    }
    assert expected.items() <= admin.job(job)["spec"].items()
    shown = record(admin, "show", job)
    assert [shown[key] for key in ("Pool", "Group", "Priority")] == ["default", "vision", "high"]
    assert admin.berth("why", job).stdout.startswith(f"Job {job} waits for job {first} to end.\n")

    clone = admin.berth("clone", job, "-d", "-f", "-", input="preemptible: false\nbegin: 1h")
    assert not admin.job(int(clone.stdout))["preemptible"]


def test_begin_takes_local_times(admin):
    def begins(*flags, **options):
        return instant(admin.job(detach(admin, *flags, env=TOKYO, **options))["begin_at"])

    midnight = datetime(2090, 1, 31, tzinfo=timezone.utc)
    assert begins("--begin", "2090-01-31 09:00") == midnight
    assert begins("--begin", "2090-01-31T00:00:00Z") == midnight
    assert begins("-f", "-", input="begin: 2090-01-31 09:00") == midnight
    before = datetime.now(timezone.utc)
    evening = begins("--begin", "20:00")
    assert (evening.hour, evening.minute) == (11, 0)
    assert before < evening <= datetime.now(timezone.utc) + timedelta(days=1)
    refusal = admin.berth("run", "-f", "-", *SLEEP, input="name: x\nbegin: 25:00", code=1)
    assert "line 2: begin: there is no such time" in refusal.stderr


def test_why_and_a_dry_run_name_the_limit_the_start_and_a_remedy(any_site, admin):
    admin.berth("group", "create", "vision")
    admin.berth("quota", "set", "--group", "vision", "--max-gpus", 6)
    ann = any_site.add_user("ann", groups=["vision"])
    holder = detach(ann, "--gpus", 4, "--time", "2h")
    ann.wait(holder, "running")
    job = detach(ann, "--gpus", 4)

    explanation = ann.json("why", job)
    assert [held["id"] for held in explanation["holders"]] == [holder]
    reason, start, remedy = ann.berth("why", job, env=TOKYO).stdout.splitlines()
    assert reason == f"Job {job} {explanation['reason']} (job {holder})."
    assert '"vision"' in reason
    local = instant(explanation["expected_start_at"]) + timedelta(hours=9)
    ending = f"{local:%H:%M}, when job {holder} reaches its time limit."
    assert re.fullmatch(f"Expected start: about ({local:%F} )?{ending}", start)
    assert remedy.startswith("It would start now with ") and "--gpus 2" in remedy
    assert ann.berth("why", holder).stdout == f"Job {holder} is running.\n"

    ann.berth("stop", job)
    for command in (("run", "--gpus", 4), ("clone", job)):
        tried = ann.berth(*command, "--dry-run", *SLEEP).stdout
        assert f"this job {explanation['reason']} (job {holder})." in tried
        assert remedy in tried
    assert ann.berth("clone", job, "--gpus", 2, "--dry-run").stdout.endswith("room to start.\n")


def test_a_dry_run_sends_and_stores_nothing(any_site, admin):
    (admin.cwd / "train.py").write_text("print(1)")
    tried = admin.berth("run", "--dry-run", "--json", "--image", "./absent.tar", *SLEEP)
    assert '"starts_now": true' in tried.stdout
    assert "8" in admin.berth("run", "--dry-run", "--gpus", 9, *SLEEP, code=1).stderr
    assert "--gpus 8" in admin.berth("run", "--dry-run", "--gpus", 9, "--fit", *SLEEP).stdout
    assert admin.api("GET", "/jobs").json["items"] == []
    assert not list(any_site.state.glob("snapshots/*"))


def test_set_changes_holds_and_reorders_jobs(admin):
    blocker = detach(admin, "--gpus", 8)
    admin.wait(blocker, "running")
    one, two = (detach(admin, "--gpus", 8) for _ in range(2))
    admin.berth("set", one, two, "--time", "3h", "--priority", "high", "--hold")
    for job in (one, two):
        shown = record(admin, "show", job)
        assert [shown[key] for key in ("Time limit", "Priority", "Held")] == ["3h", "high", "yes"]
    assert "999" in admin.berth("set", one, 999, two, "--release", code=1).stderr
    admin.berth("set", two, "--first")
    admin.berth("stop", blocker)
    admin.wait(two, "running")
    assert (admin.job(one)["state"], admin.job(one)["held"]) == ("pending", False)


def test_pools_are_made_changed_and_removed(admin):
    admin.berth(
        *("pool", "create", "dev", "--purpose", "development", "--gpu-index", 0, "--gpu-index", 1),
        *("--gpu-sharing", 4, "--cpu-overcommit", "1.5", "--max-time", "2h", "--order", "fifo"),
        *("--backfill", "false", "--lend-to", "default", "--lend-hours", "20:00-08:00"),
    )
    job = detach(admin, "--pool", "dev", "--gpus", "0.5")
    admin.wait(job, "running")
    shown = record(admin, "pool", "show", "dev")
    assert [shown[key] for key in ("Used GPUs", "Max time", "Backfill")] == ["0.5/2", "2h", "no"]
    assert re.search(r"^dev +development +0\.5/2 ", admin.berth("pool", "ls").stdout, re.M)
    assert re.search(r" 7\.5/8 .* dev,default", admin.berth("node", "ls").stdout)

    admin.berth("pool", "set", "dev", "--unset", "max-time", "--default-time", "1h")
    pool = admin.json("pool", "show", "dev")
    assert (pool["max_time"], pool["default_time"], pool["cpu_overcommit"]) == (None, "1h", 1.5)
    admin.berth("pool", "rm", "dev", code=1)
    admin.berth("stop", job)
    admin.berth("pool", "rm", "dev")
    assert [pool["name"] for pool in admin.json("pool", "ls")] == ["default"]


def test_quotas_are_known_by_holder_and_pool(admin):
    admin.berth("group", "create", "lab")
    admin.berth("group", "create", "vision", "--parent", "lab", "--weight", "2.5")
    shown = record(admin, "group", "show", "vision")
    assert (shown["Parent"], shown["Weight"]) == ("lab", "2.5")
    admin.berth("group", "set", "vision", "--unset", "parent")
    assert admin.json("group", "show", "vision")["parent"] is None

    vision = ("--group", "vision")
    admin.berth("quota", "set", *vision, "--pool", "default", "--max-running", 3)
    admin.berth("quota", "set", *vision, "--guaranteed-gpus", 2, "--max-memory", "64G")
    admin.berth("quota", "set", "--user", "admin", "--max-job-gpus", "0.5")
    admin.berth("quota", "set", *vision, "--unset", "max-memory")
    overall = admin.json("quota", "show", *vision)
    assert [overall[key] for key in ("guaranteed_gpus", "max_memory", "pool")] == [2, None, None]
    assert record(admin, "quota", "show", *vision, "--pool", "default")["Max running"] == "3"
    assert len(admin.json("quota", "ls", *vision)) == 2
    assert re.search(r"^user:admin +\(overall\)", admin.berth("quota", "ls").stdout, re.M)
    admin.berth("quota", "rm", *vision)
    assert "no quota of group vision" in admin.berth("quota", "show", *vision, code=1).stderr
    assert len(admin.json("quota", "ls")) == 2


def test_sizes_and_the_urgent_permission(any_site, admin):
    admin.berth("size", "create", "small", "--gpus", "0.25", "--memory", "1G", "--disk", "1G")
    admin.berth("size", "set", "small", "--memory", "2G", "--unset", "disk")
    assert admin.json("size", "ls") == [{"name": "small", "gpus": 0.25, "memory": "2G"}]
    admin.berth("size", "rm", "small")
    assert admin.json("size", "ls") == []

    ann = any_site.add_user("ann")
    for flag, code in (("--urgent", 0), ("--no-urgent", 1)):
        admin.berth("user", "set", "ann", flag)
        ann.berth("run", "--dry-run", "--priority", "urgent", *SLEEP, code=code)


def test_maintenance_is_planned_in_local_time(admin):
    times = ("--start", "2090-01-31 22:00", "--end", "06:00")
    admin.berth("maintenance", "create", "drivers", *times, env=TOKYO)
    listing = admin.berth("maintenance", "ls", env={"TZ": "UTC"}).stdout
    assert re.search(r"drivers +2090-01-31 13:00:00 +2090-01-31 21:00:00 +\(all\)", listing)
    admin.berth("maintenance", "create", "soon", "--start", "1h", "--end", "4h")
    job = detach(admin, "--time", "2h")
    assert "maintenance" in admin.berth("why", job).stdout
    admin.berth("maintenance", "rm", "drivers", "soon")
    admin.wait(job, "running")


def test_nodes_are_labelled_cordoned_and_drained(admin):
    node = admin.json("node", "ls")[0]["name"]
    admin.berth("node", "set", node, "--label", "rack=a", "--label", "row=1", "--data", "imagenet")
    admin.berth("node", "set", node, "--remove-label", "row")
    shown = record(admin, "node", "show", node)
    assert (shown["Labels"], shown["Data"]) == ("rack=a", "imagenet")
    admin.berth("node", "set", node, "--no-data")
    assert admin.json("node", "show", node)["data"] == []

    job = detach(admin)
    admin.wait(job, "running")
    assert admin.berth("node", "cordon", node).stderr == f"Node {node} is cordoned.\n"
    admin.berth("node", "drain", node, "--requeue")
    assert admin.wait(job, "pending")["attempt"] == 2
    assert record(admin, "node", "show", node)["State"] == "connected,drained"
    admin.berth("node", "uncordon", node)
    admin.wait(job, "running")


@pytest.fixture(scope="module")
def someone(make_module_site):
    return make_module_site(containers=False).admin


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        ("run --json true", "--json goes with --dry-run"),
        ("run --gpus 1.5 true", "--gpus: give a whole number"),
        ("run --begin teatime true", "--begin: give a time such as 20:00"),
        ("run --begin 2030-02-30 true", "--begin: there is no such time"),
        ("set 1", "nothing to change"),
        ("set 1 --hold --release", "not both"),
        ("quota set --max-gpus 1", "either --group or --user"),
        ("quota set --user admin --pool default", "nothing to change"),
        ("pool set default --unset colour", '"colour" is not one of'),
        ("pool set default --unset max_time --max-time 1h", "not both"),
        ("maintenance create x --start 1h", "--end is missing"),
        ("node set x --label rack", "key=value"),
    ],
)
def test_wrong_usage_is_explained(someone, command, complaint):
    assert complaint in someone.berth(*command.split(), code=2).stderr


def test_what_is_valid_but_seldom_meant_gets_a_warning(admin):
    slips = "-p", "a=1", "-p", "a=2", "-p", "b=1,", "-p", "c=[1,2]", "-p", "d=1,2"
    said = admin.berth("sweep", "create", "s", "--concurrency", 1, *slips, "--", "true").stderr
    assert "last -p a counts" in said and "b is empty" in said and "values of c;" in said
    assert " d" not in said
    for gpus, warns in ((0, True), (1, False)):
        said = admin.berth("run", "-d", "--gpu-model", "a100", "--gpus", gpus, "--", "true").stderr
        assert ("has no GPU" in said) == warns
    for report in ("usage", "statement"):
        assert 'group "vison" spelt' in admin.berth(report, "--group", "vison").stderr
