"""Images from outside registries, the catalogue of presets, and bundles for sites with neither."""

import os
import socket
import uuid

import pytest
from harness import require_programs, wait_until
from image_builder import Image, Link, tar
from outside_registry import registry_on_loopback
from registries import blobs, on_busybox

QUICK = pytest.mark.slow(on="kubernetes")
LOGIN = ("$oauthtoken", "pass:word é")


@pytest.fixture(scope="module")
def site(make_module_site, tmp_path_factory):
    require_programs("docker-registry", "skopeo", "htpasswd")
    with registry_on_loopback(tmp_path_factory.mktemp("outside"), LOGIN) as outside:
        site = make_module_site(config={"registries": [outside.address]})
        site.outside = outside
        yield site


@pytest.fixture(scope="module")
def ann(site):
    return site.add_user("ann")


def noted(text):
    return on_busybox({"note": text, "bin/true": Link("busybox"), uuid.uuid4().hex: ""})


def signed(user, *args, password=LOGIN[1], **options):
    return user.berth("image", *args, "--username", LOGIN[0], input=f"{password}\n", **options)


@QUICK
def test_a_private_image_is_copied_with_progress_and_its_password_is_not_kept(site, ann):
    image = noted("private")
    source = site.outside.push("trainer:v1", Image([tar({})], {}, "mips64le"), image)
    assert "--username" in ann.berth("image", "pull", source, code=1).stderr
    assert "refuses" in signed(ann, "pull", source, password="guess", code=1).stderr
    assert "no such image" in signed(ann, "pull", f"{source}0", code=1).stderr
    assert not blobs(site)

    assert signed(ann, "pull", source).stdout == "trainer:v1\n"
    assert ann.run("cat /note", "--image", "trainer:v1") == "private"
    assert ann.json("image", "show", "trainer:v1")["source"] == source
    latest = ann.api("GET", "/image-imports").json["items"][0]
    assert latest["done_bytes"] == latest["total_bytes"] > 500_000
    assert not any((site.state / "uploads").iterdir())
    assert b"pass:word" not in b"".join(
        map(lambda f: f.read_bytes(), site.state.glob("data*/*.db*"))
    )

    eve = site.add_user("eve")
    assert eve.api("GET", "/image-imports").json["items"] == []
    for method in ("GET", "DELETE"):
        eve.api(method, f"/image-imports/{latest['id']}", status=404)
    assert "not among those allowed" in eve.berth("image", "pull", "127.0.0.1:1/x", code=1).stderr
    foreign = site.outside.push("foreign", Image([tar({})], {}, "mips64le"))
    assert "mips64le" in signed(ann, "pull", foreign, code=1).stderr


@QUICK
def test_an_import_from_a_registry_that_stalls_can_be_cancelled(site):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        source = f"127.0.0.1:{silent.getsockname()[1]}/stalls"
        begun = site.admin.api("POST", "/image-imports", {"source": source}, status=202).json
        with silent.accept()[0] as connection:
            site.admin.api("DELETE", f"/image-imports/{begun['id']}")
            connection.settimeout(8)
            while connection.recv(4096):
                pass
    wait_until(lambda: not any((site.state / "uploads").iterdir()), "its scratch folder to go")


def test_a_preset_is_preloaded_and_then_needs_no_registry(site, ann):
    admin, presets = site.admin, {each["name"] for each in ann.json("image", "preset", "ls")}
    assert {"pytorch", "tensorflow", "jax", "keras"} <= presets
    first, second = (site.outside.push(f"lab:{n}", noted(n)) for n in ("one", "two"))
    ann.berth("image", "preset", "create", "lab", "--image", first, code=1)
    admin.berth("image", "preset", "create", "lab", "--image", first, "--title", "Our stack")
    for name in ("host", "Lab", "a/b", "lab"):
        admin.berth("image", "preset", "create", name, "--image", first, code=1)
    theirs = admin.berth("image", "preset", "create", "own", "--image", "ann/trainer", code=1)
    assert "public/NAME" in theirs.stderr

    signed(admin, "preset", "preload", "lab")
    jobs = admin.api("GET", "/image-imports").json["items"][0]["jobs"]
    assert len(jobs) == (site.engine == "kubernetes")
    assert all(admin.wait(job)["state"] == "succeeded" for job in jobs)
    assert ann.run("cat /note", "--image", "lab") == "one"

    admin.berth("image", "preset", "set", "lab", "--image", second)
    shown = ann.api("GET", "/image-presets/lab").json
    assert (shown["title"], shown["copy"]) == ("Our stack", None)
    signed(admin, "preset", "preload", "lab")
    assert ann.run("cat /note", "--image", "lab") == "two"
    admin.berth("image", "preset", "rm", "lab")
    ann.api("GET", "/image-presets/lab", status=404)


@QUICK
def test_a_bundle_carries_presets_and_tools_to_a_site_with_no_registry(site, ann, make_site):
    admin, source = site.admin, site.outside.push("carried", noted("carried"))
    for name in ("carried", "alias"):
        admin.berth("image", "preset", "create", name, "--image", source)
    signed(admin, "preset", "preload", "carried")
    tools = site.data / "tools"
    (tools / "bin").mkdir()
    (tools / "greeter").mkdir()
    (tools / "greeter/run").write_text("#!/bin/sh\necho hello\n")
    (tools / "greeter/run").chmod(0o755)
    os.symlink("/berth/tools/greeter/run", tools / "bin/greet")
    bundle = admin.cwd / "bundle.tar"
    ann.berth("image", "preset", "export", bundle, "--no-fetch", code=1)
    admin.berth("image", "preset", "export", bundle, "carried", "alias")

    far = make_site()
    (far.data / "tools/bin").mkdir()
    (far.data / "tools/bin/own").write_text("stays")
    whole = bundle.read_bytes()
    middle = whole.index(b"\x1f\x8b\x08") + 40
    flipped = whole[:middle] + b"damage" + whole[middle + 6 :]
    for broken in (
        whole[: len(whole) // 2],
        flipped,
        tar({"other": ""}),
        tar({"../bundle.json": "{}"}),
    ):
        far.admin.api("PUT", "/bundle", broken, status=400)
    far.admin.api("GET", "/image-presets/carried", status=404)
    assert "presets: 2, images: 1" in far.admin.berth("image", "preset", "import", bundle).stderr
    script = "/berth/tools/bin/greet; cat /berth/tools/bin/own /note"
    assert far.add_user("bob").run(script, "--image", "alias") == "hello\nstayscarried"
