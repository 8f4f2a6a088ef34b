"""berthd itself: its flags, its configuration, its state and its modes."""

import os
import shutil
import subprocess

import api_schema
import pytest
from harness import BUILD, ROOT, base_environment, require, require_programs, wait_until
from machine import mounted, run

pytestmark = pytest.mark.slow(on="kubernetes")


def refusal_of(command):
    ended = subprocess.run(
        command, env=base_environment(), capture_output=True, text=True, timeout=60
    )
    assert ended.returncode in (1, 2) and "Sanitizer" not in ended.stderr, ended.stderr
    return ended.stderr


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--simulate", "gpus=many"], "--simulate: gpus"),
        (["--simulate", "cpu=4"], 'did you mean "cpus"'),
        (["--listen", "7420"], "HOST:PORT"),
        (["--share", "/no/such/folder"], "cannot share /no/such/folder"),
        (["--share", "/"], "jobs have their own"),
        (["--engine", "slurm"], "--engine"),
        (["--config", "/no/such/file"], "cannot read /no/such/file"),
        (["--database", "mysql://user:hunter2@localhost"], "sqlite:PATH"),
    ],
)
def test_bad_flags_are_explained(tmp_path, flags, words):
    said = refusal_of([BUILD / "berthd", "--state", tmp_path / "state", *flags])
    assert words in said and "hunter2" not in said


def test_a_bad_configuration_names_its_line(make_site):
    site = make_site(containers=False, start=False, config={"log_haed": "1M"})
    assert 'line 1: log_haed: unknown key; did you mean "log_head"' in refusal_of(site.command())
    assert not site.state.exists()


def test_a_default_image_that_no_job_could_use_is_refused(make_site):
    site = make_site(containers=False, start=False, config={"default_image": "HOST"})
    assert 'line 1: default_image: "HOST" is not an image name' in refusal_of(site.command())


@pytest.mark.local_only("drives the runtime itself")
def test_a_misspelt_runtime_does_not_pass_for_single_user_mode(make_site):
    site = make_site(start=False, config={"runtime": "crn"})
    assert 'runtime: there is no program "crn"' in refusal_of(site.command())


@pytest.mark.local_only("packaging")
def test_the_packaged_configuration_works_as_it_is(make_site):
    site = make_site(args=["--config", ROOT / "deploy/berthd.yaml"])
    assert site.admin.run("echo hello") == "hello\n"


@pytest.mark.sqlite_only
def test_two_servers_cannot_share_a_state_folder(any_site):
    assert "another berthd" in refusal_of(any_site.command())
    assert (any_site.state / "admin.env").exists()
    assert any_site.admin.run("echo still here") == "still here\n"


def test_a_database_from_a_later_release_is_left_alone(make_site):
    site = make_site(containers=False)
    site.stop()
    site.sql("UPDATE counters SET value = value + 100 WHERE name = 'schema'")
    assert "install the release that wrote it" in refusal_of(site.command())
    site.sql("UPDATE counters SET value = value - 100 WHERE name = 'schema'")


def test_a_lost_key_is_not_replaced_while_secrets_need_it(make_site):
    site = make_site(containers=False)
    site.admin.api("PUT", "/secrets/KEY", {"value": "kept"})
    site.stop()
    key = site.state / "keys/secrets.key"
    key.rename(site.folder / "backup")
    assert "restore it from a backup" in refusal_of(site.command())
    (site.folder / "backup").rename(key)
    assert site.start().admin.run("echo $KEY", "--secret", "KEY") == "kept\n"


def test_a_lost_key_is_not_replaced_while_a_webhook_needs_it(make_site):
    site = make_site(containers=False, config={"webhook_hosts": ["127.0.0.1"]})
    site.admin.api("POST", "/webhooks", {"name": "chat", "url": "http://127.0.0.1:9/"})
    site.stop()
    key = site.state / "keys/secrets.key"
    key.rename(site.folder / "backup")
    assert "restore it from a backup" in refusal_of(site.command())
    (site.folder / "backup").rename(key)


def test_the_served_document_is_the_one_that_the_tests_hold_it_to(admin):
    assert admin.api("GET", "/openapi.json").json == api_schema.DOCUMENT


@pytest.mark.parametrize("containers", [True, False])
def test_site_variables_and_authorities_reach_every_job(make_site, tmp_path, containers):
    require_programs("openssl")
    pem = tmp_path / "ca.pem"
    subprocess.run(
        [
            *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=Site CA"),
            *("-keyout", pem, "-out", pem),
        ],
        check=True,
        capture_output=True,
    )
    config = {"env": {"MIRROR": "site", "PROXY": "site"}, "ca_certificates": [str(pem)]}
    admin = make_site(containers, config=config).admin
    assert admin.run("echo $MIRROR $PROXY", "--env", "PROXY=own") == "site own\n"
    trusted = "import ssl; print(ssl.create_default_context().get_ca_certs())"
    assert "Site CA" in admin.berth("run", "--", "/usr/bin/python3", "-c", trusted).stdout
    assert "PRIVATE KEY" not in admin.run("cat $REQUESTS_CA_BUNDLE")


@pytest.mark.local_only("single-user mode")
def test_without_root_it_says_so_and_runs_plain_processes_for_one_user(make_site):
    require(os.geteuid() == 0, "root, to become somebody else")
    site = make_site(start=False, user=65534, group=65534, extra_groups=[], cwd="/")
    for program in ("berthd", "berth-agent", "berth-launcher", "libberth-gpu.so"):
        shutil.copy(BUILD / program, site.folder)
    site.program = site.folder / "berthd"
    site.state.mkdir()
    os.chown(site.state, 65534, 65534)
    admin = site.start().admin

    wait_until(lambda: "single-user mode" in site.log_file.read_text(), "the warning")
    ran = admin.berth("run", "--", "id", "-u")
    assert ran.stdout == "65534\n" and "single-user" in ran.stderr
    assert admin.job(1)["single_user"]
    assert "single-user" in admin.api("POST", "/users", {"name": "bob"}, 409).message
    with_image = {"command": "true", "image": "localhost/x"}
    assert "single-user" in admin.api("POST", "/jobs", with_image, 400).message


@pytest.mark.local_only("single-user mode")
def test_a_site_with_several_users_never_falls_back_to_plain_processes(site):
    site.add_user("alice")
    site.stop()
    site.config = {"runtime": "none"}
    assert "several users" in refusal_of(site.command())
    site.config = {}


def test_a_job_that_no_longer_fits_the_machine_holds_up_no_other(make_site):
    site = make_site(containers=False)
    holder = site.admin.submit(["sleep", "600"], cpus=64, memory="1G")
    large = site.admin.submit(["true"], gpus=8, cpus=1)
    site.admin.wait(holder, "running")
    site.stop()
    site.simulate = "cpus=64,memory=256G,gpus=2"
    admin = site.start().admin
    small = admin.submit(["true"], gpus=2, cpus=1)
    admin.berth("stop", holder)
    admin.wait(small, "succeeded")
    assert admin.job(large)["reason"] == "asks for more than any node now has"


@pytest.mark.local_only("the same on both engines")
def test_the_queue_waits_for_room_in_the_state_folder(make_site, may_mount):
    site = make_site(start=False, containers=False)
    site.state.mkdir()
    with mounted("tmpfs", site.state, "-t", "tmpfs", "-o", "size=1G"):
        admin = site.start().admin
        admin.wait(admin.submit("true"), "succeeded")
        used = shutil.disk_usage(site.state).used
        run("mount", "-o", f"remount,size={used + (8 << 20)}", site.state)
        job = admin.submit("true")
        wait_until(lambda: "the queue waits" in site.log_file.read_text(), "the warning")
        assert admin.job(job)["state"] == "pending"
        assert admin.job(job)["reason"] == "waits for room on the server's disk, which is full"
        assert "waits for room on the server's disk" in admin.berth("why", job).stdout
        run("mount", "-o", "remount,size=1G", site.state)
        assert admin.wait(job, "succeeded")["attempt"] == 1
        site.close()
        site.process = None


@pytest.mark.local_only("the runtime is a wrapper")
def test_a_disk_that_fills_as_a_job_starts_does_not_make_it_vanish(make_site, may_mount, tmp_path):
    wrapper = tmp_path / "runtime"
    site = make_site(start=False, config={"runtime": str(wrapper)})
    workers = site.agent_folder() / "workers"
    workers.mkdir(parents=True)
    fill = f"[ -d {workers}/2-1-0 ] && cat /dev/zero >>{workers}/filler 2>/dev/null"
    wrapper.write_text(f'#!/bin/sh\n{fill}\nexec crun "$@"\n')
    wrapper.chmod(0o755)
    with mounted("tmpfs", workers, "-t", "tmpfs", "-o", "size=1M"):
        try:
            admin = site.start().admin
            subprocess.run(["cp", "/dev/zero", workers / "filler"], capture_output=True)
            assert "No space left" in admin.wait(admin.submit("true"), "failed")["reason"]
            (workers / "filler").unlink()
            assert admin.wait(admin.submit("exit 7"))["reason"] == "exited with code 7"
        finally:
            site.close()
            site.process = None


@pytest.mark.sqlite_only
def test_a_full_disk_refuses_new_jobs_and_loses_no_end_of_an_old_one(make_site, request):
    site = make_site(start=False)
    disk = site.folder / "small"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4M", "tmpfs", disk], check=True)
    request.addfinalizer(lambda: subprocess.run(["umount", "--lazy", disk], check=True))
    site.args = ["--database", f"sqlite:{disk}/berth.db"]
    admin = site.start().admin
    job = admin.submit(f"until test -e {site.share}/go; do sleep 0.02; done; exit 5")
    admin.wait(job, "running")

    subprocess.run(["dd", "if=/dev/zero", f"of={disk}/filler", "bs=4k"], capture_output=True)
    assert "full" in admin.api("POST", "/jobs", {"command": "true"}, 507).message
    (site.share / "go").touch()
    wait_until(lambda: "keep trying" in site.log_file.read_text(), "the end to be held back")
    (disk / "filler").unlink()
    assert admin.wait(job)["exit_code"] == 5
    assert len(admin.json("ls")) == 1
