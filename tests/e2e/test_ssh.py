"""SSH into environments, with OpenSSH's own clients, and the CLI that is inside them."""

import contextlib
import http.server
import json
import os
import socket
import subprocess
import threading

import pytest
from environments import await_state, inside
from harness import require_programs, wait_until
from image_builder import Link, tar
from laptop import Laptop
from machine import free_port, run
from registries import on_busybox

QUICK = pytest.mark.slow(on="kubernetes")


@pytest.fixture(scope="module")
def site(make_module_site):
    require_programs("ssh", "rsync")
    return make_module_site(config={"shares": []})


def with_environment(site, name):
    """Its image has BusyBox and nothing else: no sshd, no scp, and no C library."""
    user = site.add_user(name)
    tools = {f"bin/{tool}": Link("busybox") for tool in ("httpd", "wget", "stty", "sha256sum")}
    (user.cwd / "bare.tar").write_bytes(tar(on_busybox(tools).docker_files()))
    user.berth("env", "create", "dev", "--image", "./bare.tar", "--env", "MOOD=good")
    return Laptop(user)


@pytest.fixture(scope="module")
def laptop(site):
    return with_environment(site, "ann")


def test_commands_and_a_shell_run_as_the_owner(laptop):
    ended = laptop.run("ssh", "dev.berth", "echo $USER $MOOD; cat; echo oh >&2; exit 7", code=7)
    assert (ended.stdout, ended.stderr) == (b"ann good\n", b"oh\n")
    data = os.urandom(8 << 20)
    assert laptop.run("ssh", "dev.berth", "cat", input=data).stdout == data
    typed = b"test -t 0 && echo $((6 * 7)); exit\n"
    assert b"42\r\n" in laptop.run("ssh", "-tt", "dev.berth", input=typed).stdout
    assert Laptop(laptop.user, "--via=api").ssh("echo through the API") == "through the API\n"


@pytest.mark.slow(on="kubernetes")
def test_scp_sftp_and_rsync_copy_both_ways(laptop):
    desk, data = laptop.user.cwd, os.urandom(1 << 20)
    (desk / "code/deep").mkdir(parents=True)
    (desk / "code/deep/a b.bin").write_bytes(data)
    laptop.run("scp", "-r", "code", "dev.berth:by-scp")
    laptop.run("scp", "-O", "-r", "dev.berth:by-scp", "by-old-scp")
    laptop.run("rsync", "-a", "by-old-scp/", "dev.berth:by-rsync")
    laptop.run("sftp", "-b", "-", "dev.berth", input=b"rename by-rsync moved\nget -r moved\n")
    assert (desk / "moved/deep/a b.bin").read_bytes() == data
    assert inside(laptop.user, "dev", "ls ~/moved/deep") == "a b.bin\n"


def fetch(port):
    with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(b"GET /page HTTP/1.0\r\n\r\n")
        return connection.makefile("rb").read()
    return b""


class Greeter(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\nfrom the laptop")


def test_ports_are_forwarded_both_ways_and_only_to_the_environment(laptop):
    near, astray = free_port(), free_port()
    serve = "echo served >page; echo in; exec httpd -f -p 127.0.0.1:8000"
    forwards = f"-L{near}:localhost:8000", f"-L{astray}:127.0.0.2.invalid:8000"
    with laptop.connected(*forwards, script=serve) as ssh:
        wait_until(lambda: fetch(near).endswith(b"served\n"), "the page")
        assert fetch(astray) == b""
        assert any(b"open failed" in line for line in iter(ssh.stderr.readline, b""))
    with http.server.HTTPServer(("127.0.0.1", 0), Greeter) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        back = f"-R9000:127.0.0.1:{server.server_port}"
        assert laptop.ssh("wget -qO- http://127.0.0.1:9000/", back) == "from the laptop"


@pytest.mark.slow(on="kubernetes")
def test_another_user_is_refused_at_every_door(site, laptop):
    eve = Laptop(site.add_user("eve"))
    for stranger in (eve, Laptop(site.admin)):
        for login in ("ann+dev", f"{stranger.user.name}+ann/dev", f"{stranger.user.name}+dev"):
            ended = subprocess.run(
                stranger.words("ssh", "-l", login, "dev.berth", "echo $MOOD"), capture_output=True
            )
            assert ended.returncode != 0 and b"good" not in ended.stdout
    (key,) = laptop.user.json("ssh-key", "ls")
    eve.user.api("DELETE", f"/ssh/keys/{key['id']}", status=404)
    eve.user.api("GET", "/ssh/keys?user=ann", status=403)


@QUICK
def test_a_connection_ends_with_its_key_and_a_stopped_environment_says_so(site):
    laptop = with_environment(site, "bob")
    bob = laptop.user
    assert "private key" in bob.berth("ssh-key", "add", laptop.key, code=1).stderr
    with laptop.connected() as ssh:
        bob.berth("ssh-key", "rm", bob.json("ssh-key", "ls")[0]["id"])
        assert ssh.wait(60) == 255
    assert b"Permission denied" in laptop.run("ssh", "dev.berth", "id", code=255).stderr

    as_putty_saves = run("ssh-keygen", "-e", "-f", laptop.key).replace("\n", "\r\n")
    bob.berth("ssh-key", "add", "-", input=as_putty_saves)
    assert laptop.ssh("echo back") == "back\n"
    bob.berth("env", "stop", "dev")
    await_state(bob, "dev", "stopped")
    ended = subprocess.run(laptop.words("ssh", "dev.berth", "id"), capture_output=True)
    assert ended.returncode != 0 and b"berth env start" in ended.stderr


@QUICK
def test_ssh_config_adds_one_line_and_keeps_the_rest(laptop, tmp_path):
    config, own = tmp_path / "config", "Host work\r\n    HostName work.example\r\n"
    config.write_text(own, newline="")
    for _ in range(2):
        laptop.user.berth("ssh-config", "--file", config)
    added, _, rest = config.read_bytes().decode().partition("Host work")
    assert added.count("Include") == 1 and f"Host work{rest}" == own


def test_berth_is_signed_in_inside_but_makes_no_tokens(laptop):
    ann = laptop.user
    assert json.loads(laptop.ssh("berth env ls --json"))[0]["name"] == "dev"
    assert (
        inside(ann, "dev", "berth run --no-upload --from-env dev -- sh -c 'echo $MOOD'") == "good\n"
    )
    inside(ann, "dev", "berth token create", code=1)
    assert "own computer" in inside(ann, "dev", "berth env open dev 2>&1", code=1)
    assert ann.run("test ! -e /.berth/socket/api.sock && echo none", "--from-env=dev") == "none\n"
