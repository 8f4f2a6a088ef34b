"""How the user's code reaches a job, and how results come back."""

import os
import subprocess

import pytest
from harness import require_programs, wait_until
from image_builder import Image, busybox_layer, tar
from relay import Relay
from terminal import Terminal

pytestmark = pytest.mark.slow(on="kubernetes")

LIST = "find . ! -type d | LC_ALL=C sort"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def read(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_text() for path in files}


def test_a_snapshot_holds_what_git_would_add(admin):
    require_programs("git")
    subprocess.run(["git", "init", "-q", admin.cwd], check=True)
    rules = {
        ".git/info/exclude": "private*\n",
        ".gitignore": "*.pt\n/project/data/\n",
        "project/.gitignore": "!best.pt\ncache/\n",
        "project/lib/.gitignore": "/*.txt\n",
    }
    names = "a.py last.pt best.pt private.md data/x cache/x lib/a.txt lib/deep/a.txt lib/data/x"
    write(admin.cwd, rules | {f"project/{name}": "" for name in names.split()})
    project = admin.cwd / "project"
    command = ["git", "ls-files", "--others", "--exclude-standard"]
    by_git = subprocess.check_output(command, cwd=project, env=admin.environment(), text=True)
    assert len(by_git.split()) == 6
    listed = admin.run(LIST, cwd=project, env={"PATH": ""})
    assert listed.split() == sorted(f"./{name}" for name in by_git.split())
    assert ".git/" not in admin.run(LIST)


def test_names_modes_times_and_links_survive_both_ways(admin):
    names = ["données/学習.txt", os.fsdecode(b"caf\xe9"), "run.sh"]
    write(admin.cwd / "in", dict.fromkeys(names, "echo ran\n"))
    (admin.cwd / "in/run.sh").chmod(0o750)
    os.utime(admin.cwd / "in/run.sh", (1e9, 1e9))
    (admin.cwd / "in/link").symlink_to("run.sh")
    assert admin.run("./link", "--workdir", "in") == "ran\n"
    admin.berth("cp", "1:", "out", env={"LANG": "C"})
    assert read(admin.cwd / "out") == read(admin.cwd / "in")
    status = (admin.cwd / "out/run.sh").stat()
    assert (status.st_mode & 0o777, status.st_mtime) == (0o750, 1e9)
    assert os.readlink(admin.cwd / "out/link") == "run.sh"


def test_unchanged_code_is_not_sent_again_and_one_connection_serves(admin):
    write(admin.cwd, {"a": "one"})
    with Relay(admin.site.port) as relay:
        for _ in range(2):
            assert admin.run("cat a", env={"BERTH_URL": relay.url}) == "one"
        assert relay.sent.count(b"POST /api/v1/snapshots") == 1
        assert len(relay.clients) == 2
    write(admin.cwd, {"a": "two"})
    assert admin.run("cat a") == "two"


def test_code_for_another_machine_is_compressed_and_still_sent_once(admin):
    write(admin.cwd, {"a": "x" * (4 << 20)})
    with Relay(admin.site.port) as relay:
        # The short spelling reaches loopback, but the CLI does not take it for that.
        url = f"https://127.1:{relay.port}"
        env = {"BERTH_URL": url, "BERTH_CERTIFICATE": str(admin.site.state / "keys/tls.crt")}
        for _ in range(2):
            assert int(admin.run("wc -c < a", env=env)) == 4 << 20
        assert len(relay.sent) < 1 << 20
    assert admin.job(1)["spec"]["snapshot"] == admin.job(2)["spec"]["snapshot"]


def test_progress_shows_only_on_a_terminal(admin):
    write(admin.cwd, {"a": "x" * 100000})
    with Terminal(admin, "run", "true") as terminal:
        assert terminal.finish() == 0 and "Uploading" in terminal.text
    write(admin.cwd, {"a": "y"})
    assert b"\r" not in admin.berth("run", "true", text=False).stderr


@pytest.mark.parametrize("limit", [{"snapshot_size_max": "10K"}, {"snapshot_files_max": 10}])
def test_too_much_is_refused_before_it_is_sent(make_site, limit):
    admin = make_site(containers=False, config=limit).admin
    write(admin.cwd, {"a.py": "", **{f"data/{n}": "x" * 1000 for n in range(20)}})
    with Relay(admin.site.port) as relay:
        message = admin.berth("run", "true", env={"BERTH_URL": relay.url}, code=1).stderr
        assert b"POST" not in relay.sent
    assert "data/" in message.splitlines()[1] and ".berthignore" in message
    assert admin.run(LIST, "--no-upload") == ""
    write(admin.cwd, {".berthignore": "data\n.*\n"})
    assert admin.run(LIST) == "./a.py\n"


def test_the_saved_login_is_never_uploaded(admin):
    at_home = {"env": {"HOME": str(admin.cwd)}}
    admin.berth("login", admin.site.url, "--token-stdin", input=admin.token, **at_home)
    assert (admin.cwd / ".config/berth/login.json").exists()
    assert admin.run(LIST, **at_home) == ""


def test_a_folder_under_a_share_is_used_in_place_even_through_a_link(admin):
    share = admin.site.share
    (admin.cwd / "link").symlink_to(share)
    assert admin.run("pwd; echo done > result", "--workdir", "link") == f"{share}\n"
    assert (share / "result").read_text() == "done\n"
    assert "snapshot" not in admin.job(1)["spec"]


def test_a_path_that_only_looks_shared_is_uploaded(site):
    require_programs("unshare", "mount")
    ada = site.add_user("ada")
    script = 'mount -t tmpfs laptop . && mkdir "$PWD/p" && cd "$PWD/p" && echo hi > a && "$@"'
    berth = [site.program.with_name("berth"), "run", "cat", "a"]
    command = ["unshare", "--mount", "sh", "-c", script, "sh", *berth]
    assert subprocess.check_output(command, cwd=site.share, env=ada.environment()) == b"hi\n"


def test_a_job_files_workdir_is_relative_to_the_file(admin):
    write(
        admin.cwd, {"jobs/job.yaml": "workdir: ../src\ncommand: ls\n", "src/a": "", "other/b": ""}
    )
    assert admin.berth("run", "-f", "jobs/job.yaml").stdout == "a\n"
    assert admin.berth("run", "-f", "jobs/job.yaml", "--workdir", "other").stdout == "b\n"
    assert "missing" in admin.berth("run", "--workdir", "missing", "true", code=1).stderr


def test_an_image_archive_is_uploaded_once(site):
    admin, build = site.admin, site.admin.cwd
    (build / "Tiny.tar").write_bytes(tar(Image([busybox_layer()]).docker_files()))
    with Relay(site.port) as relay:
        for image in ("./Tiny.tar", f"docker-archive:{build}/Tiny.tar"):
            run = ["run", "--no-upload", "--image", image, "sh", "-c", "echo hi"]
            assert admin.berth(*run, env={"BERTH_URL": relay.url}).stdout == "hi\n"
        assert relay.sent.count(b"PUT /api/v1/images") == 1
    assert admin.berth("image", "import", build / "Tiny.tar").stdout == "tiny\n"
    assert admin.json("image", "show", "tiny")["digest"] == admin.job(1)["image_digest"]
    admin.berth("image", "rm", "tiny")
    assert len(admin.json("image", "ls")) == 1


@pytest.fixture(scope="module")
def copier(make_module_site):
    return make_module_site(containers=False).admin


@pytest.mark.parametrize(
    "source, target",
    [
        ("file", "."),
        ("file", "old"),
        ("file", "renamed"),
        ("file", "old/kept"),
        ("folder", "old"),
        ("folder/", "old/"),
        ("folder/.", "old"),
        ("folder", "renamed"),
        ("folder", "renamed/"),
        ("folder/deep/b", "old/renamed"),
        (".", "renamed"),
        ("file", "missing/"),
        ("file", "missing/name"),
        ("folder", "old/kept"),
        ("missing", "."),
    ],
)
def test_cp_does_what_cp_does_in_both_directions(copier, tmp_path, source, target):
    write(tmp_path / "from", {"file": "1", "folder/a": "2", "folder/deep/b": "3"})
    for name in ("by-cp", "down", "up"):
        write(tmp_path / name, {"old/kept": "4"})
    by_cp = subprocess.run(["cp", "-r", f"../from/{source}", target], cwd=tmp_path / "by-cp")
    expected = read(tmp_path / "by-cp")

    def job_in(folder):
        job = int(copier.run("true", "--detach", cwd=tmp_path / folder))
        return copier.wait(job)["id"]

    options = {"code": by_cp.returncode}
    copier.berth("cp", f"{job_in('from')}:{source}", target, cwd=tmp_path / "down", **options)
    assert read(tmp_path / "down") == expected

    job = job_in("up")
    copier.berth("cp", source, f"{job}:{target}", cwd=tmp_path / "from", **options)
    copier.berth("cp", f"{job}:.", tmp_path / "back")
    assert read(tmp_path / "back") == expected


def test_cp_takes_a_large_file_and_a_path_as_the_job_sees_it(site):
    admin, data = site.admin, os.urandom(20 << 20)
    admin.run("true")
    (admin.cwd / "big").write_bytes(data)
    admin.berth("cp", "big", "1:/berth/work/model.pt")
    admin.berth("cp", "1:/berth/work/model.pt", ".")
    assert (admin.cwd / "model.pt").read_bytes() == data
    assert "outside" in admin.berth("cp", "1:/tmp", ".", code=1).stderr


def test_a_removed_users_code_goes_once_no_job_needs_it(site):
    admin, alice = site.admin, site.add_user("alice")
    for job, text in ((1, "cloned"), (2, "not cloned")):
        write(alice.cwd, {"code": text})
        alice.berth("run", "--", "cat", "code")
        assert alice.job(job)["state"] == "succeeded"
    admin.wait(admin.api("POST", "/jobs/1/clone", {}).json["id"], "succeeded")
    alice.berth("rm", 1, 2)
    admin.api("DELETE", "/users/alice")
    wait_until(lambda: len(os.listdir(site.state / "snapshots")) == 1, "the sweep")
    assert admin.berth("clone", 3).stdout == "cloned"
