"""A real registry that is not Berth's."""

import contextlib
import gzip
import socket
import subprocess
import uuid

import yaml
from harness import wait_until
from image_builder import oci_files, sha256, tar
from machine import run


class Registry:
    """Names are under a prefix of the test's own, since the testbed's registry serves them all."""

    def __init__(self, address, access_log, folder, login=None):
        self.address, self.access_log, self.folder = address, access_log, folder
        self.prefix, self.login = uuid.uuid4().hex, login

    def name(self, name):
        return f"{self.address}/{self.prefix}/{name}"

    def push(self, name, *images):
        archive = self.folder / "pushed.tar"
        archive.write_bytes(tar(oci_files(*images)))
        target = f"docker://{self.name(name)}"
        flags = ["--all", "--dest-tls-verify=false"]
        flags += ["--dest-creds", ":".join(self.login)] if self.login else []
        run("skopeo", "copy", *flags, f"oci-archive:{archive}", target)
        return self.name(name)

    def downloads(self, image):
        """How often the image's top layer was fetched."""
        blob = sha256(gzip.compress(image.layers[-1], 1, mtime=0))
        lines = self.access_log.read_text().splitlines()
        return sum(f'"GET /v2/{self.prefix}' in line and blob in line for line in lines)


def answers(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def registry_on_loopback(folder, login=None):
    """`login` is the user name and the password that it insists on."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    registry = Registry(f"127.0.0.1:{port}", folder / "access.log", folder, login)
    storage = {"filesystem": {"rootdirectory": str(folder / "blobs")}}
    settings = {"version": 0.1, "storage": storage, "http": {"addr": registry.address}}
    if login:
        run("htpasswd", "-Bbc", folder / "passwords", *login)
        settings["auth"] = {"htpasswd": {"realm": "test", "path": str(folder / "passwords")}}
    (folder / "settings.yaml").write_text(yaml.safe_dump(settings))
    command = ["docker-registry", "serve", folder / "settings.yaml"]
    with (
        registry.access_log.open("w") as log,
        subprocess.Popen(command, stdout=log, stderr=subprocess.DEVNULL) as process,
    ):
        try:
            wait_until(lambda: answers(port), "the registry")
            yield registry
        finally:
            process.kill()
