"""Input just past each limit of docs/limits.md that a request or a few can reach. The refusal has
to name the limit. Those that take gigabytes, or a setting, are tried with their features."""

import base64
import re
import struct

import pytest
from pictures import png

pytestmark = pytest.mark.local_only("no limit here depends on the engine")
KIB, MIB = 1 << 10, 1 << 20
LATER = {"command": "true", "begin": "1d"}


@pytest.fixture(scope="module")
def site(make_module_site):
    site = make_module_site()
    site.admin.api("PUT", "/volumes/home/content?path=weights", b"x")
    return site


def assert_names(limit, message):
    assert re.search(rf"(?<!\d){limit}(?!\d)", re.sub(r"(?<=\d),(?=\d{3})", "", message)), message


def assert_refused(user, method, path, body, limit, headers=None):
    answer = user.api(method, path, body, any, headers)
    assert 400 <= answer.status < 500, answer.body[:200]
    assert_names(limit, answer.message)


def named(count, pattern="n{}"):
    return [pattern.format(number) for number in range(count)]


JOBS = {
    "spec": ({"command": ["x" * 100 * KIB] * 3}, 256),
    "argument": ({"command": ["x" * (120 * KIB + 1)]}, 120 * KIB),
    "variable": ({"env": {"A": "x" * (120 * KIB + 1)}}, 120),
    "name": ({"name": "x" * 201}, 200),
    "workers": ({"workers": 4097}, 4096),
    "secrets": ({"secret": named(65, "S{}")}, 64),
    "volumes": ({"volume": named(33, "v:/{}")}, 32),
    "datasets": ({"dataset": named(33, "d:/{}")}, 32),
    "labels": ({"label": named(33, "k{}=x")}, 32),
    "jobs to wait for": ({"after": list(range(1, 1002))}, 1000),
    "parameters": ({"parameters": dict.fromkeys(named(101), 1)}, 100),
}


@pytest.mark.parametrize("what", JOBS)
def test_a_job_past_a_limit_is_refused(site, what):
    keys, limit = JOBS[what]
    assert_refused(site.admin, "POST", "/jobs", LATER | keys, limit)


SWEEP = {"name": "s", "command": "echo {{n}}", "parameters": {"n": 1}}
REQUESTS = {
    "body": ("POST /jobs", b" " * (MIB + 1), 1),
    "page": ("GET /jobs?limit=1001", None, 1000),
    "batch": ("POST /jobs/batch", {"jobs": [LATER] * 1001}, 1000),
    "runs": ("POST /sweeps", SWEEP | {"param": {"n": list(range(1001))}}, 1000),
    "compared": (f"GET /comparison?jobs={','.join(map(str, range(1, 52)))}", None, 50),
    "piece": ("PUT /volumes/home/content?path=a", bytes(8 * MIB + 1), 8),
    "folders": (f"PUT /volumes/home/content?path={'a/' * 99}b", b"x", 98),
    "sources": ("POST /datasets", {"name": "d", "sources": named(65, "/s/{}")}, 64),
    "metrics": (
        "POST /models/m/versions",
        {"volume": "home", "metrics": dict.fromkeys(named(201), 1)},
        200,
    ),
    "replicas": ("POST /services", {"name": "s", "command": "true", "replicas": 257}, 256),
    "classes": (
        "POST /label-projects",
        {"name": "p", "source": "volume:home", "classes": named(2001)},
        2000,
    ),
    "imported users": ("POST /user-imports", "\n".join(["name", *named(5001)]).encode(), 5000),
    "hours": ("GET /usage?by=hour&since=1101h", None, 1100),
}


@pytest.mark.parametrize("what", REQUESTS)
def test_a_request_past_a_limit_is_refused(site, what):
    request, body, limit = REQUESTS[what]
    assert_refused(site.admin, *request.split(), body, limit)


def test_yaml_that_nests_too_deeply_is_refused(site):
    text = b"command: " + b"[" * 33 + b"]" * 33
    assert_refused(site.admin, "POST", "/jobs", text, 32, {"Content-Type": "application/yaml"})


SBATCH = {
    "tasks": (["--array=0-10000"], 10000),
    "index": (["--array=4000001"], 4000000),
    "conditions": ([f"--dependency=afterok:{':'.join(map(str, range(1, 1002)))}"], 1000),
    "hosts": (["--exclude=n[1-65537]"], 65536),
}


@pytest.mark.parametrize("what", SBATCH)
def test_a_batch_job_past_a_limit_is_refused(site, what):
    flags, limit = SBATCH[what]
    done = site.admin.berth("slurm", "sbatch", *flags, "--wrap", "true", code=None)
    assert done.returncode != 0
    assert_names(limit, done.stderr)


def public_key(number):
    blob = b"".join(
        struct.pack(">I", len(part)) + part for part in (b"ssh-ed25519", number.to_bytes(32, "big"))
    )
    return f"ssh-ed25519 {base64.b64encode(blob).decode()}"


COLLECTIONS = {
    "/ssh/keys": (lambda n: {"key": public_key(n)}, 100),
    "/silences": (lambda n: {"for": "1d", "rule": "gpu-hot"}, 100),
    "/tickets": (lambda n: {"title": "help"}, 50),
    "/groups": (lambda n: {"name": f"g{n}", **({"parent": f"g{n - 1}"} if n else {})}, 8),
}


@pytest.mark.parametrize("path", COLLECTIONS)
def test_one_more_than_the_limit_is_refused(site, path):
    make, limit = COLLECTIONS[path]
    for number in range(limit):
        site.admin.api("POST", path, make(number))
    assert_refused(site.admin, "POST", path, make(limit), limit)


def test_an_image_takes_only_so_many_shapes_and_points(site):
    ada = site.add_user("ada")
    ada.api("PUT", "/volumes/home/content?path=a.png", png())
    ada.berth("label", "create", "pets", "--source", "volume:home", "--class", "cat")
    (image,) = ada.api("GET", "/label-projects/pets/images").json["items"]
    path = f"/label-projects/pets/images/{image['id']}/shapes"
    for shapes in [{"class": "cat"}] * 5001, [{"class": "cat", "polygon": [[1, 1]] * 5001}]:
        assert_refused(ada, "PUT", path, {"revision": 0, "shapes": shapes}, 5000)
