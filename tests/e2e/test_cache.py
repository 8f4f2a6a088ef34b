"""berth-cache on one node, over POSIX sources."""

import errno
import mmap
import os
import random
import shutil
import signal
import subprocess
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from caches import (
    MIB,
    Refusal,
    assert_tree,
    posix,
    sample_files,
    write_tree,
    yard_fixture,  # noqa: F401
)
from harness import PATIENCE, require, wait_until
from machine import mounted

SLOWLY = [{"source": "*", "bytes_per_second": 1024}]


def in_pages(size):
    return -(-size // 4096) * 4096


def as_stranger(*command):
    return subprocess.run(command, user=5151, group=5151, extra_groups=[], capture_output=True)


def has_stopped(pid):
    """Gives it a second."""
    deadline = time.monotonic() + PATIENCE
    while not (stopped := os.waitid(os.P_PID, pid, os.WSTOPPED | os.WNOHANG)):
        if time.monotonic() > deadline:
            break
        time.sleep(0.01)
    return bool(stopped)


def test_a_mount_shows_every_byte_and_reads_the_source_once(yard):
    odd = {"empty": b"", "a b/é\n#?%.txt": b"odd", os.fsdecode(b"\xff\xfe"): b"not UTF-8"}
    files = sample_files(900, large=[MIB, MIB + 1, 21 * MIB + 5]) | odd | {"run.sh": b"echo hi"}
    files |= {f"wide/{i:0100}": b"w" for i in range(600)}
    source = yard.source(files)
    (source / "run.sh").chmod(0o755)
    (source / "hollow").mkdir()
    (source / "class0/next").symlink_to("../class1")
    version, daemon = yard.list(source), yard.daemon()
    mount = daemon.attach(version)

    assert daemon.status(version)["cached_bytes"] == 0
    with ThreadPoolExecutor(4) as readers:
        list(readers.map(lambda _: assert_tree(mount, files), range(4)))
    status = daemon.status(version)
    assert status["cached_bytes"] == status["counters"]["source_bytes"] == version.bytes
    assert status["sources"] == [{"address": str(source), "bytes": version.bytes}]
    assert (status["files"], status["error"]) == (len(files), None)

    assert os.listdir(mount / "hollow") == []
    assert os.readlink(mount / "class0/next") == "../class1"
    assert not (mount / "absent").exists()
    assert (mount / "run.sh").stat().st_mtime_ns == (source / "run.sh").stat().st_mtime_ns
    assert [(mount / name).stat().st_mode & 0o777 for name in ("run.sh", "empty")] == [0o555, 0o444]
    with pytest.raises(OSError, match="Read-only"):
        (mount / "empty").write_bytes(b"x")

    # Whoever is given the mount can read it, and nobody else can reach it.
    assert as_stranger("cat", mount / "run.sh").returncode != 0
    with mounted(mount, yard.new_folder(), "--bind") as bound:
        assert as_stranger("cat", bound / "run.sh").stdout == b"echo hi"
    assert (daemon.state / "cache.sock").stat().st_mode & 0o777 == 0o600


def test_a_later_epoch_does_not_need_the_daemon(yard):
    files = sample_files(20)
    daemon = yard.daemon()
    mount = daemon.attach(yard.list(yard.source(files)))
    epoch = [sys.executable, "-c", "import sys; [open(p, 'rb').read() for p in sys.argv[1:]]"]
    for then in (signal.SIGSTOP, signal.SIGCONT):
        with subprocess.Popen([*epoch, *files], cwd=mount) as reader:
            try:
                assert reader.wait(timeout=60) == 0
            finally:
                daemon.process.send_signal(then)


def test_a_folder_that_is_much_used_is_listed_for_its_readers(yard):
    files = {f"many/{number}": b"" for number in range(40)}
    daemon = yard.daemon()
    mount = daemon.attach(yard.list(yard.source(files)))
    for number in range(20):
        (mount / f"many/{number}").stat()

    def is_known(name):
        """Whether the kernel answers without the daemon. If not, the question dies unheard."""
        daemon.process.send_signal(signal.SIGSTOP)
        try:
            # It cannot stop while one of its threads waits for its own answer.
            if not has_stopped(daemon.process.pid):
                return False
            return subprocess.run(["test", "-e", mount / name], timeout=PATIENCE).returncode == 0
        except subprocess.TimeoutExpired:
            return False
        finally:
            daemon.process.send_signal(signal.SIGCONT)

    wait_until(lambda: is_known("many/39"), "the listing", pause=0.1)


def test_a_reader_that_signals_keep_interrupting_gets_its_answers_and_leaves_nothing(yard):
    """Sampling profilers do this. The sanitized daemon fails at its exit if anything is left."""
    script = """if True:
        import os, signal, sys
        signal.signal(signal.SIGALRM, lambda *_: None)
        for name in "abcdef":
            signal.setitimer(signal.ITIMER_REAL, int(sys.argv[2]) / 1e6)
            print(int(os.path.exists(f"{sys.argv[1]}/{name}")), end="")
        signal.setitimer(signal.ITIMER_REAL, 0)"""
    version, daemon = yard.list(yard.source({"b": b"", "e": b""})), yard.daemon()
    for microseconds in range(10, 110, 2):
        command = [sys.executable, "-S", "-c", script, daemon.attach(version), str(microseconds)]
        assert subprocess.check_output(command, text=True) == "010010"
        daemon.detach()


def test_detaching_cuts_off_a_container_that_lingers(yard):
    version, daemon = yard.list(yard.source(sample_files(20))), yard.daemon()
    with mounted(daemon.attach(version), yard.new_folder(), "--bind") as bound:
        daemon.detach()
        with pytest.raises(OSError, match="not connected"):
            (bound / "class0/0.jpg").read_bytes()


def test_users_share_one_copy_and_the_last_to_leave_unmounts_it(yard):
    files = sample_files(40)
    source, daemon = yard.source(files), yard.daemon()
    mine, yours = yard.list(source), yard.list(posix(f"{source}//.", uid=7, gid=7, groups=[8]))
    assert mine.digest == yours.digest
    mount = daemon.attach(mine, "me")
    assert daemon.attach(mine, "me") == daemon.attach(yours, "you") == mount
    assert daemon.status(mine)["users"] == ["me", "you"]
    with pytest.raises(Refusal, match="in use"):
        daemon.call("evict", mine)

    # One user's loss of rights does not fail another's reads.
    (source / "class0").chmod(0o700)
    os.chown(source / "class0", 4242, 4242)
    assert_tree(mount, files)
    daemon.detach("me")
    daemon.detach("me")
    assert mount.is_mount()
    daemon.call("detach", yours, user="you")
    assert not mount.exists()

    for _ in range(2):
        daemon.call("evict", mine)
    assert not daemon.has(mine)
    assert [path for path in daemon.state.glob("*/*")] == []


def test_a_file_that_has_changed_is_an_error_and_never_mixed(yard):
    files = sample_files(20, large=[40 * MIB])
    source, daemon = yard.source(files), yard.daemon()
    version = yard.list(source)
    mount = daemon.attach(version)
    with open(mount / "large0.bin", "rb", buffering=0) as large:
        assert large.read(100) == files["large0.bin"][:100]
        (source / "large0.bin").write_bytes(bytes(40 * MIB))
        assert os.pread(large.fileno(), 100, 100) == files["large0.bin"][100:200]
        with pytest.raises(OSError) as failure:
            os.pread(large.fileno(), 100, 39 * MIB)
    assert failure.value.errno == errno.EIO
    error = daemon.status(version)["error"]
    assert (error["file"], error["code"]) == ("large0.bin", "conflict")
    assert "refresh the dataset" in error["message"]

    # Nor is a file read through a link or a pipe that has taken its place.
    secret = yard.new_folder() / "secret"
    shutil.copy2(source / "class1/1.jpg", secret)
    for name in ("class0/0.jpg", "class1/1.jpg", "class2/2.jpg"):
        (source / name).unlink()
    (source / "class1/1.jpg").symlink_to(secret)
    os.mkfifo(source / "class2/2.jpg")
    for name in ("class0/0.jpg", "class1/1.jpg", "class2/2.jpg"):
        with pytest.raises(OSError):
            (mount / name).read_bytes()
        assert daemon.status(version)["error"]["file"] == name

    status = daemon.warm(version)
    assert status["warm"]["state"] == "failed" and "has changed" in status["warm"]["error"]
    shutil.rmtree(source)
    assert (mount / "class5/19.jpg").read_bytes() == files["class5/19.jpg"]


@pytest.mark.parametrize("tier", ["disk", "memory"])
def test_warmed_data_outlives_a_restart_and_its_source(yard, tier):
    files = sample_files(300, large=[9 * MIB])
    source, daemon = yard.source(files), yard.daemon()
    version = yard.list(source)
    status = daemon.fill(version, tier=tier)
    assert status["warm"] == {"state": "done", "checked_bytes": version.bytes, "error": None}
    assert daemon.call("status")["tiers"][tier]["used_bytes"] == in_pages(version.bytes)
    daemon.call("pin", version, pinned=True)
    boot = daemon.call("status")["boot"]
    shutil.rmtree(source)

    daemon.kill()
    daemon.start()
    assert daemon.call("status")["boot"] != boot
    status = daemon.status(version)
    assert (status["tier"], status["pinned"], status["cached_bytes"]) == (tier, True, version.bytes)
    assert_tree(daemon.attach(version, tier=tier), files)


def test_a_kill_in_mid_fill_fails_readers_and_loses_only_the_latest_blocks(yard):
    files = sample_files(2000, large=[12 * MIB])
    source = yard.source(files)
    version = yard.list(source)
    daemon = yard.daemon(bandwidth=[{"source": str(source), "bytes_per_second": 2 * MIB}])
    mount = daemon.attach(version, warm=True)
    pack = daemon.state / "disk" / version.digest

    def has_saved_some():
        with open(pack, "rb") as file:
            return file.read(8) == b"berthpak"

    wait_until(has_saved_some, "a first sync")
    daemon.configure(bandwidth=SLOWLY)
    asked = daemon.count(version, "read_bytes")
    reader = subprocess.Popen(
        ["cat", *(mount / name for name in files)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    wait_until(lambda: daemon.count(version, "read_bytes") > asked, "the reader")
    daemon.kill()
    assert reader.wait(timeout=60) != 0
    with pytest.raises(OSError, match="not connected"):
        os.statvfs(mount)

    daemon.start()
    assert list(daemon.mounts.glob("datasets/*")) == []
    kept = daemon.status(version)["cached_bytes"]
    assert 0 < kept < version.bytes
    assert_tree(daemon.attach(version), files)
    assert daemon.count(version, "source_bytes") == version.bytes - kept


def test_damaged_files_are_dropped_and_not_served(yard):
    files = sample_files(30, large=[2 * MIB])
    daemon = yard.daemon()
    cut, garbled, live = (yard.list(yard.source(files)) for _ in range(3))
    for version in (cut, garbled, live):
        daemon.fill(version)
    daemon.stop()
    os.truncate(daemon.state / "disk" / cut.digest, MIB)
    with open(daemon.state / "manifests" / garbled.digest, "r+b") as manifest:
        manifest.seek(100)
        manifest.write(b"\xff")
    daemon.start()
    assert daemon.status(cut)["cached_bytes"] == 0 and not daemon.has(garbled)
    assert os.listdir(daemon.state / "disk") == [live.digest]

    mount = daemon.attach(live)
    os.truncate(daemon.state / "disk" / live.digest, MIB)
    assert_tree(mount, files)


def test_what_does_not_fit_is_passed_through_around_a_fixed_part(yard):
    files = sample_files(400, large=[6 * MIB])
    version, daemon = yard.list(yard.source(files)), yard.daemon()
    status = daemon.fill(version, size_bytes=3 * MIB)
    kept = status["cached_bytes"]
    assert status["warm"]["state"] == "done"
    assert 2 * MIB < kept == status["counters"]["source_bytes"] <= 3 * MIB

    for epoch in (1, 2):
        mount = daemon.attach(version, size_bytes=3 * MIB)
        for name in random.Random(epoch).sample(sorted(files), len(files)):
            assert (mount / name).read_bytes() == files[name]
        daemon.detach()
    status = daemon.status(version)
    assert kept <= status["cached_bytes"] <= 3 * MIB
    left_out = version.bytes - status["cached_bytes"]
    assert 2 * left_out <= status["counters"]["passed_bytes"] <= 2 * (version.bytes - kept)

    assert daemon.fill(version, size_bytes=version.bytes)["cached_bytes"] == version.bytes


def test_scattered_small_files_are_charged_for_the_pages_that_they_take(yard):
    files = {f"{i:04}": random.randbytes(500) for i in range(2000)}
    version, daemon = yard.list(yard.source(files)), yard.daemon(start=False)
    (daemon.folder / "memory").mkdir()
    with mounted("tmpfs", daemon.folder / "memory", "-t", "tmpfs") as memory:
        mount = daemon.start(memory_bytes=MIB // 4).attach(version, tier="memory")
        for name in random.sample(sorted(files), len(files)):
            assert (mount / name).read_bytes() == files[name]
        daemon.stop()
        header = 1 << 16
        assert (memory / "memory" / version.digest).stat().st_blocks * 512 == header + MIB // 4
        assert daemon.start().call("status")["tiers"]["memory"]["used_bytes"] == MIB // 4
        daemon.stop()


def test_the_oldest_is_evicted_but_never_what_is_pinned_or_in_use(yard):
    files = {"data": random.randbytes(MIB)}
    pinned, used, older, newer, last, extra = (yard.list(yard.source(files)) for _ in range(6))
    daemon = yard.daemon(disk_bytes=4 * MIB)
    for version in (pinned, used, newer, older, newer):
        daemon.fill(version)
        if version is used:
            daemon.attach(used, "job")
    daemon.call("pin", pinned, pinned=True)
    with pytest.raises(Refusal, match="unpin it"):
        daemon.call("evict", pinned)

    daemon.fill(last)
    assert [daemon.has(each) for each in (pinned, used, older, newer)] == [True, True, False, True]

    daemon.configure(disk_bytes=0, max_age_seconds=1)
    assert_tree(daemon.attach(extra), files)
    wait_until(lambda: not daemon.has(newer) and not daemon.has(last), "eviction")
    assert [daemon.status(each)["cached_bytes"] for each in (pinned, used, extra)] == [MIB, MIB, 0]


@pytest.mark.slow
def test_what_is_unused_for_too_long_is_evicted(yard):
    old, pinned = (yard.list(yard.source(sample_files(5))) for _ in range(2))
    daemon = yard.daemon()
    daemon.fill(pinned)
    daemon.call("pin", pinned, pinned=True)
    daemon.fill(old)
    daemon.configure(max_age_seconds=1)
    wait_until(lambda: not daemon.has(old), "eviction")
    assert daemon.has(pinned)


def test_a_full_disk_evicts_and_then_passes_through(yard):
    files = sample_files(100, large=[9 * MIB])
    idle, version = yard.list(yard.source({"a": bytes(2 * MIB)})), yard.list(yard.source(files))
    daemon = yard.daemon(start=False)
    daemon.state.mkdir()
    with mounted("tmpfs", daemon.state, "-t", "tmpfs", "-o", "size=6m"):
        daemon.start(disk_bytes=1 << 40).fill(idle)
        assert_tree(daemon.attach(version), files)
        status = daemon.status(version)
        assert not daemon.has(idle)
        assert 0 < status["cached_bytes"] < 6 * MIB and status["error"]["code"] == "no_space"

        daemon.stop()
        daemon.start()
        assert daemon.status(version)["cached_bytes"] >= status["cached_bytes"]
        assert_tree(daemon.attach(version), files)
        daemon.stop()


@pytest.mark.parametrize("room", ["for both", "for one"])
def test_a_new_version_fetches_only_what_has_changed(yard, room):
    files = sample_files(500, large=[7 * MIB])
    source = yard.source(files)
    first = yard.list(source)
    daemon = yard.daemon(disk_bytes=first.bytes + (first.bytes if room == "for both" else 0) + MIB)
    daemon.fill(first)
    changes = {"class3/3.jpg": files["class3/3.jpg"][::-1], "class3/new.jpg": b"new", "0": b"first"}
    write_tree(source, changes)
    (source / "class4/4.jpg").unlink()
    del files["class4/4.jpg"]

    second = yard.list(source)
    mount = daemon.attach(second)
    unchanged = second.bytes - sum(map(len, changes.values()))
    wait_until(lambda: daemon.status(second)["cached_bytes"] == unchanged, "the inheritance")
    assert_tree(mount, files | changes)
    counters = daemon.status(second)["counters"]
    assert counters["inherited_bytes"] == second.bytes - counters["source_bytes"] == unchanged
    assert daemon.has(first) == (room == "for both")


def test_a_change_of_tier_moves_the_data(yard):
    files = sample_files(100, large=[3 * MIB])
    source, daemon = yard.source(files), yard.daemon()
    version = yard.list(source)
    daemon.fill(version)
    shutil.rmtree(source)
    assert_tree(daemon.attach(version, tier="memory"), files)
    tiers = daemon.call("status")["tiers"]
    assert (tiers["disk"]["used_bytes"], tiers["memory"]["used_bytes"]) == (
        0,
        in_pages(version.bytes),
    )


def test_a_bandwidth_limit_holds_its_source_back_and_no_other(yard):
    slow, fast = yard.source(sample_files(300)), yard.source(sample_files(300))
    daemon = yard.daemon(bandwidth=[{"source": str(slow), "bytes_per_second": 1024}])
    held, free = yard.list(slow), yard.list(fast)
    daemon.attach(held, warm=True)
    assert daemon.fill(free)["cached_bytes"] == free.bytes
    status = daemon.status(held)
    assert status["warm"]["state"] == "running" and status["cached_bytes"] < held.bytes / 2

    daemon.call("cancel", held, user="1-1-0")
    assert daemon.status(held)["warm"] is None
    daemon.configure()
    assert daemon.warm(held)["cached_bytes"] == held.bytes


def test_sources_are_found_beneath_the_root(yard):
    root = yard.source({"srv/real/a": b"inside"})
    (root / "data").symlink_to("/srv/real")
    version = yard.list(posix("/data"), root=str(root))
    assert_tree(yard.daemon("--root", root).attach(version), {"a": b"inside"})


def test_bad_requests_are_refused_with_a_reason(yard):
    version, other = (yard.list(yard.source(sample_files(3))) for _ in range(2))
    daemon = yard.daemon()
    attach = {"user": "me", "sources": version.sources}
    with pytest.raises(Refusal, match="send it first") as refusal:
        daemon.call("attach", version, **attach)
    assert refusal.value.code == "not_found"
    for body in (b"", other.file.read_bytes(), version.file.read_bytes()[:-1]):
        with pytest.raises(Refusal, match="not a manifest|does not have the digest"):
            daemon.request("PUT", f"/v1/manifests/{version.digest}", body)
    with pytest.raises(Refusal, match="not JSON"):
        daemon.request("POST", "/v1/status", "{")

    daemon.send(version)
    for verb, keys, reason in [
        ("dance", {}, 'no verb "dance"'),
        ("has", {"digest": "../x"}, "digest: give 64 hexadecimal digits"),
        ("attach", {"user": "me"}, "sources: this key is required"),
        ("attach", attach | {"sources": other.sources}, "not the sources that the manifest"),
        ("attach", attach | {"tier": "tape"}, "tier: give one of disk, memory"),
        ("attach", attach | {"secret": "short"}, "secret: needs at least 16"),
        ("peers", {"secret": "s" * 16, "peers": [{"host": "a"}]}, "item 1: port"),
        ("warm", {"user": "nobody"}, "attach it first"),
        ("configure", {"bandwidth": [{"source": "*"}]}, "bytes_per_second"),
    ]:
        with pytest.raises(Refusal, match=reason):
            daemon.call(verb, version, **keys)
    assert daemon.status(version)["users"] == []
    assert os.listdir(daemon.state / "manifests") == [version.digest]

    mount = daemon.attach(version, from_a_later_release=True)
    second = subprocess.run(daemon.command(), capture_output=True, text=True)
    assert second.returncode == 1 and "another berth-cache" in second.stderr
    assert len(list(mount.rglob("*.jpg"))) == 3 and daemon.answers()


def test_an_lmdb_file_is_read_through_its_mapping(yard):
    lmdb = pytest.importorskip("lmdb")
    generator, source = random.Random(1), yard.new_folder()
    records = {b"%06d" % i: generator.randbytes(generator.randrange(9000)) for i in range(3000)}
    with lmdb.open(str(source), map_size=1 << 30, sync=False) as env, env.begin(write=True) as txn:
        for key, value in records.items():
            txn.put(key, value)
    version, daemon = yard.list(source), yard.daemon()

    for size_bytes in (4 * MIB, None):
        mount = daemon.attach(version, size_bytes=size_bytes)
        with lmdb.open(str(mount), readonly=True, lock=False, readahead=False) as env:
            txn = env.begin()
            assert all(txn.get(key) == records[key] for key in generator.sample([*records], 3000))
        with open(mount / "data.mdb", "rb") as file:
            mapped = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)[:]
        assert mapped == (source / "data.mdb").read_bytes()
        daemon.detach()


def test_a_pytorch_data_loader_gets_every_sample_in_each_epoch(yard):
    require(os.path.isdir("/usr/lib/python3/dist-packages/torch"), "python3-torch")
    source = yard.source(sample_files(500))
    version, daemon = yard.list(source), yard.daemon()
    training = """
        import pathlib, sys, torch

        class Files(torch.utils.data.Dataset):
            paths = sorted(pathlib.Path(sys.argv[1]).rglob("*.jpg"))
            def __len__(self):
                return len(self.paths)
            def __getitem__(self, index):
                path = self.paths[index]
                return str(path.relative_to(sys.argv[1])), path.read_bytes()

        loader = torch.utils.data.DataLoader(Files(), batch_size=16, shuffle=True, num_workers=2)
        for epoch in range(2):
            samples = [sample for names, contents in loader for sample in zip(names, contents)]
            print(sum(pathlib.Path(sys.argv[2], name).read_bytes() == got for name, got in samples))
    """
    command = [sys.executable, "-c", textwrap.dedent(training), daemon.attach(version), source]
    assert subprocess.check_output(command).split() == [b"500", b"500"]
    assert daemon.count(version, "source_reads") == 500
