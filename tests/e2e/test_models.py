"""The registry of models, and models in jobs."""

import contextlib
import hashlib
import os
import sqlite3
from pathlib import Path

import pytest
from harness import wait_until

slow_on_kubernetes = pytest.mark.slow(on="kubernetes")


def files_of(user, reference):
    return [each["path"] for each in user.json("model", "show", reference)["contents"]]


def stored(site):
    """Unlike rglob, os.walk bears with a folder that the janitor removes meanwhile."""
    return [Path(top, name) for top, _, names in os.walk(site.data / "models") for name in names]


def test_a_jobs_output_becomes_a_version_that_another_job_mounts(site, tmp_path):
    ann, bob = site.add_user("ann"), site.add_user("bob")
    (tmp_path / "train.sh").write_text(
        "mkdir out; echo $LR >out/m.onnx; chmod 600 out/m.onnx; echo berth: accuracy=0.75"
    )
    os.utime(tmp_path / "train.sh", (0, 0))
    job = int(ann.berth("run", "-d", "-e", "LR=0.1", "--", "sh", "train.sh", cwd=tmp_path).stdout)
    ann.wait(job)
    bob.berth("model", "create", "theirs", "--job", job, code=1)
    assert ann.berth("model", "create", "m", "--job", job, "--alias", "best").stdout == "m:1\n"
    ann.berth("rm", job)
    version = ann.json("model", "show", "m:best")
    assert version["contents"] == [
        {"path": "out/m.onnx", "bytes": 4, "sha256": hashlib.sha256(b"0.1\n").hexdigest()}
    ]
    assert (version["framework"], version["metrics"]) == ("onnx", {"accuracy": 0.75})
    assert (version["lineage"]["job"], version["lineage"]["env"]) == (job, {"LR": "0.1"})

    bob.api("POST", "/jobs", {"command": "true", "model": "m"}, 400)
    ann.berth("model", "share", "m", "--user", "bob")
    reader = bob.submit(
        "cd $BERTH_MODEL_DIR; cat out/m.onnx; touch new || echo refused; sleep 1000", model="m:best"
    )
    assert bob.job(reader)["spec"]["model"] == "m:1"
    bob.wait_for_output(reader, "refused")
    assert "0.1\n" in bob.log(reader)
    assert f"job {reader} uses m:1" in ann.berth("model", "rm", "m", code=1).stderr
    assert bob.json("model", "show", "m:1")["used_by"] == []
    assert "give only m" in ann.berth("model", "share", "m:1", "--public", code=1).stderr
    ended = ann.berth("model", "share", "m", "--user", "bob", "--access", "none")
    assert f"job {reader} has it mounted until" in ended.stderr


@slow_on_kubernetes
def test_uploads_have_versions_aliases_and_shares(make_site, tmp_path):
    site = make_site(config={"model_quota": "1M"})
    ann, bob = site.add_user("ann"), site.add_user("bob")
    folder = tmp_path / "model"
    (folder / "deep er").mkdir(parents=True)
    (folder / "deep er/权重.pt").write_bytes(b"weights")
    (tmp_path / "blob").write_text("elsewhere")
    (folder / "link").symlink_to("../blob")
    first = ann.json("model", "create", "m", "--from", folder, "--metric", "f1=0.5")
    assert (first["framework"], first["metrics"]) == ("pytorch", {"f1": 0.5})
    ann.berth("model", "get", "m", tmp_path / "back")
    assert "mixed" in ann.berth("model", "get", "m", tmp_path / "back", code=1).stderr
    assert (tmp_path / "back/link").read_text() == "elsewhere"
    again = ann.json("model", "create", "m", "--from", tmp_path / "back", "--alias", "live")
    assert (again["version"], again["digest"]) == (2, first["digest"])

    assert "another name" in bob.berth("model", "create", "m", "--from", folder, code=1).stderr
    assert bob.json("model", "ls") == []
    ann.berth("model", "share", "m", "--public")
    bob.api("PATCH", "/model-versions/m:1", {"alias": "live"}, 403)
    ann.berth("model", "share", "m", "--user", "bob", "--access", "write")
    assert bob.berth("model", "create", "m", "--from", folder / "link").stdout == "m:3\n"
    assert files_of(ann, "m:latest") == ["link"]
    bob.berth("model", "set", "m:1", "--alias", "live", "--metric", "f1=", "--notes", "<b>")
    assert ann.json("model", "ls")[0]["aliases"] == {"live": 1}
    assert ann.json("model", "show", "m@1")["metrics"] == {}
    assert "<b>" in ann.berth("model", "show", "m:live").stdout

    bob.api("DELETE", "/model-versions/m:3", status=403)
    ann.api("PATCH", "/model-versions/m:2", {"alias": [f"a{n}" for n in range(100)]}, 409)
    assert "alias live" in ann.berth("model", "rm", "m:1", code=1).stderr
    ann.berth("model", "rm", "m:3")
    assert ann.berth("model", "create", "m", "--from", folder).stdout == "m:4\n"
    (folder / "large").write_bytes(bytes(1 << 20))
    assert "model_quota" in ann.berth("model", "create", "m", "--from", folder, code=1).stderr
    assert "own models" in site.admin.berth("user", "rm", "ann", code=1).stderr
    ann.berth("model", "rm", "m")
    wait_until(lambda: not stored(site), "the files to go")


@pytest.mark.slow
def test_checkpoints_and_volumes_are_sources_too(site, tmp_path):
    ann = site.add_user("ann")
    job = ann.submit(
        "cd $BERTH_CHECKPOINT_DIR; mkdir -p s1/net; echo $BERTH_RANK >s1/net/$BERTH_RANK.pt;"
        " echo state >s1/adam; berth-job checkpoint s1 --wait",
        workers=2,
    )
    assert ann.wait(job)["state"] == "succeeded"
    assert ann.json("model", "create", "c", "--job", job)["lineage"]["checkpoint"] == "s1"
    assert files_of(ann, "c:1") == ["adam", "net/0.pt", "net/1.pt"]
    ann.berth("model", "create", "c", "--job", job, "--checkpoint", "latest", "--path", "net/")
    assert files_of(ann, "c:2") == ["0.pt", "1.pt"]

    idle = ann.submit("cd; mkdir m; echo 1 >real; ln -s ../real m/in; ln -s /etc/passwd out")
    ann.wait(idle)
    assert "no file" in ann.berth("model", "create", "v", "--job", idle, code=1).stderr
    assert ann.json("model", "create", "v", "--from", "home:m")["contents"][0]["bytes"] == 2
    assert "leads outside" in ann.berth("model", "create", "v", "--from", "home:", code=1).stderr
    ann.berth("model", "create", "v", "--from", "home:none", code=1)
    assert len(stored(site)) == 4 + 3 + 2


@pytest.mark.slow
def test_a_model_that_is_too_large_for_one_request_comes_through_a_volume(make_site, tmp_path):
    admin = make_site(config={"upload_size_max": "1M"}).admin
    (tmp_path / "w").write_bytes(os.urandom(20 << 20))
    refused = admin.berth("model", "create", "m", "--from", tmp_path / "w", code=1)
    assert "berth volume upload" in refused.stderr
    admin.berth("volume", "upload", tmp_path / "w", "home:")
    assert admin.json("model", "create", "m", "--from", "home:w")["bytes"] == 20 << 20


@pytest.mark.slow
def test_a_version_that_is_damaged_or_replaced_is_not_passed_off(site, tmp_path):
    ann = site.add_user("ann")
    (tmp_path / "w").write_text("one")
    ann.berth("model", "create", "m", "--from", tmp_path / "w")
    job = ann.wait(ann.submit("cat $BERTH_MODEL_DIR/w", model="m"))["id"]
    next(path for path in stored(site) if path.name == "w").write_text("two")
    ann.berth("model", "get", "m", tmp_path / "back", code=1)
    assert not (tmp_path / "back/w").exists()
    ann.berth("model", "rm", "m:1")
    assert ann.berth("model", "create", "m", "--from", tmp_path / "w").stdout == "m:1\n"
    ann.api("POST", f"/jobs/{job}/restart", {})
    assert "has been removed" in ann.wait(job, "failed")["reason"]


@pytest.mark.slow
def test_a_plain_process_finds_its_model(make_site, tmp_path):
    admin = make_site(containers=False).admin
    (tmp_path / "w").write_text("one")
    admin.berth("model", "create", "m", "--from", tmp_path / "w")
    assert admin.run("cat $BERTH_MODEL_DIR/w", "--model", "m") == "one"
    admin.berth("model", "rm", "m")


@pytest.mark.slow(on="kubernetes")
@pytest.mark.sqlite_only
def test_a_crash_before_a_versions_commit_leaves_no_files_and_after_it_loses_none(site, tmp_path):
    (tmp_path / "w").write_text("weights")
    site.admin.berth("model", "create", "kept", "--from", tmp_path / "w")
    (kept,) = (site.data / "models").glob("*-*")
    before = sorted(stored(site))
    kept.with_suffix(".unsure").touch()  # As a kill just after the commit leaves it.

    with contextlib.closing(sqlite3.connect(site.state / "database/berth.db", 30)) as database:
        database.execute("BEGIN IMMEDIATE")
        with site.admin.popen("model", "create", "lost", "--from", tmp_path / "w") as creating:
            wait_until(lambda: len(list(kept.parent.glob("*-*/files/w"))) == 2, "the sealing")
            site.kill()
            creating.kill()
    admin = site.start().admin
    wait_until(lambda: sorted(stored(site)) == before, "the tidying")
    assert [each["name"] for each in admin.json("model", "ls")] == ["kept"]
    assert admin.run("cat $BERTH_MODEL_DIR/w", "--model", "kept") == "weights"
