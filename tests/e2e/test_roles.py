"""TensorFlow's roles, as far as admission, the ledger and the command line go."""

import pytest
from scheduling import SLEEP, enqueue, items, refusal, start, stop, the_node

pytestmark = pytest.mark.slow(on="kubernetes")

GIB = 1 << 30
JOB_FILE = """\
framework: tensorflow
gpus: 1
cpus: 2
memory: 1G
roles:
  chief: {gpus: 2}
  worker: {count: 2}
  ps: {count: 2, cpus: 4, memory: 2G}
command: [sleep, "600"]
"""


def amounts(job):
    return {
        name: (role["count"], role["gpus"], role["cpus"], role["memory_bytes"] / GIB)
        for name, role in job["roles"].items()
    }


def detach(user, verb, *args, **options):
    return int(user.berth(verb, "--detach", *args, **options).stdout)


def test_each_role_gets_its_own_amounts_and_all_are_charged(any_site, admin):
    job = admin.wait(detach(admin, "run", "--no-upload", "-f", "-", input=JOB_FILE), "running")
    assert amounts(job) == {"chief": (1, 2, 2, 1), "worker": (2, 1, 2, 1), "ps": (2, 0, 4, 2)}
    assert [(each["role"], len(each["gpus"])) for each in job["workers"]] == [
        *(("chief", 2), ("worker", 1), ("worker", 1), ("ps", 0), ("ps", 0))
    ]
    shown = [line.split() for line in admin.berth("show", job["id"]).stdout.splitlines()]
    assert ["ps", "2", "0", "-", "4", "2G"] in shown

    any_site.kill()
    any_site.start()
    used = admin.json("pool", "show", "default")["used"]
    assert used == {"gpus": 4, "cpus": 14, "memory_bytes": 7 * GIB}
    stop(admin, job["id"])
    (attempt,) = items(admin, "/history")
    assert attempt["request"]["roles"] == job["roles"]
    assert (attempt["request"]["workers"], attempt["request"]["gpus"]) == (5, 1)


def test_flags_and_clones_lay_over_the_roles_that_are_there(admin):
    def tried(*args):
        return amounts(admin.json(*args, "--dry-run"))

    (admin.cwd / "job.yaml").write_text(JOB_FILE + "begin: 1h\n")
    changes = ("--role", "ps:memory=3G", "--ps", 1, "--workers", 2)
    changed = {"chief": (1, 2, 2, 1), "worker": (1, 1, 2, 1), "ps": (1, 0, 4, 3)}
    assert tried("run", "-f", "job.yaml", *changes) == changed
    job = detach(admin, "run", "--no-upload", "-f", "job.yaml")
    assert tried("clone", job, *changes) == changed
    assert amounts(admin.job(detach(admin, "clone", job, "--begin", "1h", *changes))) == changed
    without = admin.job(detach(admin, "clone", job, "--begin", "1h", "--role", "ps:count=0"))
    assert without["worker_count"] == 3
    other = ("clone", job, "--begin", "1h", "--framework", "pytorch")
    for plain in (admin.job(detach(admin, *other)), admin.json(*other, "--dry-run")):
        assert (plain["worker_count"], plain["roles"]) == (3, None)


def test_likely_mistakes_are_warned_of_and_a_failure_names_its_task(admin):
    def warning(*flags):
        return admin.berth("run", "--dry-run", "--framework=tensorflow", *flags, "true").stderr

    assert "amounts but no count" in warning("--role", "ps:cpus=2")
    assert "has 4 workers with the chief, not 2" in warning("--workers=2", "--role=worker:count=3")
    assert not warning("--workers=4", "--role=worker:count=3", "--ps=1", "--role=ps:cpus=2")
    assert 'no node "gpu9"' in admin.berth("pool", "create", "new", "--node", "gpu9").stderr
    assert (
        "no node" not in admin.berth("pool", "set", "new", "--node", the_node(admin)["name"]).stderr
    )
    admin.berth("pool", "rm", "new")
    script = "[ $BERTH_RANK = 2 ] && exit 3; sleep 600"
    job = admin.submit(script, framework="tensorflow", workers=2, ps=1)
    assert admin.wait(job)["reason"] == "worker 2 (ps:0): exited with code 3"


def test_a_job_without_amounts_by_role_still_has_a_chief(admin):
    job = admin.job(start(admin, framework="TensorFlow", workers=2))
    assert job["roles"] is None
    assert [each["role"] for each in job["workers"]] == ["chief", "worker"]
    assert admin.job(start(admin))["workers"][0]["role"] == "worker"


def test_why_and_fit_speak_of_roles(admin):
    cpus = the_node(admin)["cpus"]
    spec = {"framework": "tensorflow", "cpus": 1, "memory": "1G"}
    blocker = start(admin, cpus=cpus - 4, memory="1G")
    waiting = enqueue(admin, "2 parameter servers of 2 CPUs", roles="ps:count=2,cpus=2", **spec)
    assert "--role ps:cpus=1.5, or with --ps 1" in admin.berth("why", waiting).stdout
    stop(admin, waiting)
    stop(admin, blocker)
    large = {**spec, "workers": 3, "gpus": 4, "ps": 1}
    assert "the largest that could is --workers 2" in refusal(admin, 400, **large)
    fitted = admin.job(start(admin, fit=True, **large))
    assert [each["role"] for each in fitted["workers"]] == ["chief", "worker", "ps"]


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"ps": 1, "framework": "pytorch"}, "ps: only a TensorFlow job has roles"),
        ({"roles": {"master": {}}}, 'there is no role "master"'),
        ({"roles": {"ps": {"cpu": 1}}}, 'ps: cpu: unknown key; did you mean "cpus"?'),
        ({"roles": {"ps": 2}}, "ps: expected keys with values"),
        ({"roles": {"chief": {"count": 2}}}, "exactly one chief"),
        ({"roles": {"worker": {"count": 2}}, "workers": 2}, 'differs from the key "workers"'),
        ({"roles": "ps"}, "write ROLE:KEY=VALUE"),
        ({"workers": 4096, "ps": 1}, "at most 4096"),
    ],
)
def test_bad_roles_are_refused(admin, spec, words):
    assert words in refusal(admin, 400, **{"framework": "tensorflow", "command": SLEEP, **spec})
