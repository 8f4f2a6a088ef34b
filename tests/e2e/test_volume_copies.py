"""Copies at the second location, and what else the server does to volumes by itself."""

import os
import shutil

import pytest
from harness import wait_until
from volumes import Volume, contents, make_tree, own_disk, sha256

pytestmark = pytest.mark.slow(on="kubernetes")


@pytest.fixture(scope="module")
def ann(make_module_site):
    site = make_module_site(start=False)
    site.copies = site.folder / "copies"
    site.copies.mkdir()
    site.config.update(
        volume_copies=str(site.copies), volume_measure_every="1s", volume_partials_kept="2s"
    )
    return site.start().add_user("ann")


def stored(ann, data):
    return list(ann.site.copies.glob(f"*/contents/*/{sha256(data)}"))


def copy(ann, name):
    ann.berth("volume", "copy", "create", name)
    return ann.json("volume", "copy", "ls", name)[0]


def test_copies_are_incremental_and_restore_all_or_a_path(ann):
    volume, tree = Volume.create(ann, "runs"), make_tree(ann.cwd / "tree")
    (tree / "deep.txt").write_bytes(b"sorts between a folder and its files")
    ann.berth("volume", "upload", "tree/.", "runs:")
    ann.berth("volume", "set", "runs", "--copy-keep", "2")
    first = copy(ann, "runs")
    assert first["added_bytes"] == first["bytes"] > 300_000
    times = (volume.folder / "run.sh").stat()
    (volume.folder / "run.sh").write_bytes(b"#!/bin/SH\n")
    os.utime(volume.folder / "run.sh", ns=(times.st_atime_ns, times.st_mtime_ns))
    second = copy(ann, "runs")
    assert second["added_bytes"] == 10 == ann.json("volume", "tasks", "runs")[0]["bytes"]

    ann.berth("volume", "delete", "-r", "runs:deep", "runs:latest", "runs:hollow")
    listed = ann.json("volume", "files", "runs:deep/er", "--copy", first["id"])
    assert [each["name"] for each in listed] == ["data.bin"]
    ann.berth("volume", "restore", "runs:deep", "old/deep", "--copy", first["id"])
    assert contents(volume.folder / "old/deep") == contents(tree / "deep")
    assert volume.kinds("old") == {"deep": "folder"} and "deep" not in volume.kinds()
    ann.berth("volume", "delete", "-r", "runs:old")
    assert (
        "has no nothing"
        in ann.berth("volume", "restore", "runs:nothing", "--copy", first["id"], code=1).stderr
    )
    ann.berth("volume", "restore", "runs", "--copy", first["id"])
    assert contents(volume.folder) == contents(tree)

    volume.call("DELETE", "files", path="run.sh")
    third = copy(ann, "runs")
    assert [each["id"] for each in ann.json("volume", "copy", "ls", "runs")] == [
        third["id"],
        second["id"],
    ]
    assert stored(ann, b"#!/bin/SH\n") and not stored(ann, b"#!/bin/sh\n")
    ann.berth("volume", "copy", "rm", "runs", second["id"])
    assert not stored(ann, b"#!/bin/SH\n")

    bob = ann.site.add_user("bob")
    volume.call("PATCH", "shares", {"user": "bob", "access": "write"})
    Volume(bob, "runs").call("POST", f"copies/{third['id']}/restore", status=403)
    Volume(bob, "home").call("POST", f"copies/{third['id']}/restore", status=404)
    ann.berth("volume", "rm", "--force", "runs")
    wait_until(lambda: not stored(ann, (tree / "deep.txt").read_bytes()), "its copies to go")


def test_damage_is_found_and_never_restored(ann):
    volume = Volume.create(ann, "frail")
    volume.put("a", b"will rot")
    volume.put("b", b"stays sound")
    first = copy(ann, "frail")["id"]
    stored(ann, b"will rot")[0].write_bytes(b"did  rot")
    assert (
        "a: its copy is damaged"
        in ann.berth("volume", "copy", "verify", "frail", first, code=1).stderr
    )
    assert "could not be verified" in ann.berth("volume", "copy", "ls", "frail").stdout
    copy(ann, "frail")
    ann.berth("volume", "copy", "verify", "frail", first)

    stored(ann, b"will rot")[0].write_bytes(b"did  rot")
    volume.put("a", b"newer")
    volume.put("b", b"newer")
    said = ann.berth("volume", "restore", "frail", "--copy", first, code=1).stderr
    assert "1 of its files could not be restored" in said
    assert (volume.get("a"), volume.get("b")) == (b"newer", b"stays sound")
    assert volume.kinds() == {"a": "file", "b": "file"}


def test_a_schedule_makes_copies_and_shows_a_failure(ann):
    home, left = Volume(ann, "home"), Volume.create(ann, "left")
    left.put_piece("abandoned", b"ab", 0, 1)
    home.put("f", b"one")
    ann.berth("volume", "set", "home", "--copy-every", "1s")
    first = wait_until(lambda: home.show()["copied_at"], "a copy")
    wait_until(lambda: home.show()["copied_at"] != first, "another round")
    assert len(ann.json("volume", "copy", "ls", "home")) == 1

    away = shutil.move(ann.site.copies, ann.site.folder / "unmounted")
    assert "is missing" in wait_until(lambda: home.show()["copy_problem"], "the failure")
    assert "copying failed" in ann.berth("volume", "ls").stdout
    assert "copying volume ann/home failed" in ann.berth("doctor", code=None).stdout
    home.put("f", b"two")
    shutil.move(away, ann.site.copies)
    wait_until(lambda: stored(ann, b"two") and not home.show()["copy_problem"], "the next copy")
    ann.berth("volume", "set", "home", "--unset", "copy-every")
    wait_until(lambda: left.kinds() == {}, "the abandoned upload to go")


@pytest.mark.local_only("mounts a file system")
def test_a_full_second_location_spoils_no_earlier_copy(may_mount, make_site, tmp_path):
    with own_disk(tmp_path / "copies", options="size=256k") as disk:
        admin = make_site(containers=False, config={"volume_copies": str(disk)}).admin
        home = Volume(admin, "home")
        home.put("small", b"kept")
        first = copy(admin, "home")
        home.put("large", os.urandom(400_000))
        assert "No space left" in admin.berth("volume", "copy", "create", "home", code=1).stderr
        assert admin.json("volume", "copy", "ls", "home") == [first]
        admin.berth("volume", "restore", "home:small", "again", "--copy", first["id"])
        assert home.get("again") == b"kept"
