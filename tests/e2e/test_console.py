"""The web console, in Chromium. Its flows are in web/tests; these start the servers for them."""

import gzip
import http.client
import os
import re
import shutil
import subprocess

import pytest
from apps import tools_folder
from harness import BUILD, ROOT, require, require_programs
from image_builder import tar
from machine import free_port
from outside_registry import registry_on_loopback
from readings import QUICK, StandInCards
from registries import on_busybox
from stores import make_certificate

pytestmark = pytest.mark.slow(on="kubernetes")

WEB = ROOT / "web"


def drive(site, specs, tmp_path, **more):
    require_programs("chromium")
    require((WEB / "node_modules").exists(), "what scripts/install-web-packages installs")
    environment = site.admin.environment(
        BERTH_TEST_OUTPUT=str(tmp_path / "browser"),
        BERTH_TEST_ENGINE=site.engine,
        CI=os.environ.get("CI"),
        **more,
    )
    environment["PATH"] = f"{BUILD}:{environment['PATH']}"
    command = [shutil.which("node"), "node_modules/@playwright/test/cli.js", "test", *specs]
    assert subprocess.run(command, cwd=WEB, env=environment, timeout=1200).returncode == 0


@pytest.mark.parametrize(
    "specs",
    [
        *("one-job", "access safety", "jobs new-job slurm", "environments"),
        *(
            pytest.param(name, marks=pytest.mark.slow)
            for name in (
                "administration",
                "usability",
                "labelling",
                "tickets",
                "services",
                "sweeps",
            )
        ),
    ],
)
def test_in_a_browser(make_site, tmp_path, specs):
    site = make_site(config={"sample_seconds": 1})
    drive(site, [f"tests/{name}.spec.ts" for name in specs.split()], tmp_path)


@pytest.mark.slow
def test_real_apps_in_a_browser(make_site, tmp_path):
    site = make_site(config={"tools": tools_folder()})
    drive(site, ["tests/apps.spec.ts"], tmp_path)


@pytest.mark.slow
def test_usage_in_a_browser(make_site, tmp_path):
    drive(make_site(config=QUICK), ["tests/usage.spec.ts"], tmp_path)


@pytest.mark.slow
def test_signing_in_at_a_real_openid_provider(make_site, tmp_path):
    (certificate, key), issuer = make_certificate(tmp_path), f"https://127.0.0.1:{free_port()}"
    (tmp_path / "secret").write_text("s3cret: with odd/characters\n")
    files = {"certificate": str(certificate), "client_secret_file": str(tmp_path / "secret")}
    mapping = {"groups": {"/ml": "vision"}, "members": ["/ml"]}
    oidc = {"issuer": issuer, "client_id": "berth", "label": "Campus", **files, **mapping}
    site = make_site(config={"oidc": oidc})
    drive(site, ["tests/provider.spec.ts"], tmp_path, ISSUER=issuer, CERT=certificate, KEY=key)


@pytest.mark.slow
def test_alerts_in_a_browser(make_site, tmp_path):
    drive(make_site(config=QUICK), ["tests/alerts.spec.ts"], tmp_path)


@pytest.mark.slow
def test_images_in_a_browser(make_site, tmp_path):
    image, archive = on_busybox({"note": "from outside"}), tmp_path / "base.tar"
    archive.write_bytes(tar(image.docker_files()))
    with registry_on_loopback(tmp_path, ("reader", "open sesame")) as outside:
        site = make_site(config={"registries": [outside.address]})
        source = outside.push("trainer:v1", image)
        drive(site, ["tests/images.spec.ts"], tmp_path, ARCHIVE=str(archive), SOURCE=source)


@pytest.mark.slow
@pytest.mark.parametrize("flow", ["browsed|downloads", "reload"])
def test_volumes_and_datasets_in_a_browser(make_site, tmp_path, flow):
    (tmp_path / "copies").mkdir()
    site = make_site(config={"volume_copies": str(tmp_path / "copies")})
    drive(site, ["tests/volumes.spec.ts", "tests/datasets.spec.ts", "--grep", flow], tmp_path)


@pytest.mark.slow
@pytest.mark.local_only("a stand-in for NVML")
def test_cards_in_a_browser(make_site, tmp_path):
    cards = StandInCards(tmp_path, 4)
    env = {**cards.env, "STAND_IN_CARDS": str(tmp_path / "books")}
    site = make_site(containers=False, simulate=None, env=env, config={**QUICK, "env": env})
    client = str(BUILD / "tests/gpu/stand-in/gpu-client")
    drive(site, ["tests/cards.spec.ts"], tmp_path, GPU_CLIENT=client, **env)


def fetch(site, path, method="GET", **headers):
    connection = http.client.HTTPConnection("127.0.0.1", site.port)
    connection.request(method, path, headers={k.replace("_", "-"): v for k, v in headers.items()})
    with connection.getresponse() as answer:
        return answer.status, answer.headers, answer.read()


def test_the_console_is_small_and_cached_and_leaves_the_api_alone(make_site):
    site = make_site(containers=False)
    _, headers, page = fetch(site, "/")
    assert fetch(site, "/jobs/7/logs?line=3", Accept="text/html")[2] == page
    assert fetch(site, "/", If_None_Match=headers["ETag"])[0] == 304
    assert fetch(site, "/", "HEAD")[::2] == (200, b"")

    first_load = 0
    for path in re.findall(r'(?:src|href)="(/assets/.*?)"', page.decode()):
        _, headers, packed = fetch(site, path, Accept_Encoding="gzip")
        assert gzip.decompress(packed) == fetch(site, path)[2]
        assert "immutable" in headers["Cache-Control"]
        first_load += len(packed)
    assert 0 < first_load < 250_000

    licences = fetch(site, "/licences.txt")[2].decode()
    assert re.search(
        r"^@annotorious/core\n\n.*\n\nCopyright.*\n\nRedistribution and", licences, re.M
    )
    assert "\nsvelte\n\nCopyright" in licences

    for path in ("/api/v1/nothing", "/assets/gone.js"):
        status, headers, _ = fetch(site, path, Accept="text/html")
        assert (status, headers["Content-Type"]) == (404, "application/json")
    assert fetch(site, "/jobs")[0] == fetch(site, "/", "POST")[0] == 404
