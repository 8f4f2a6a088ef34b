"""skopeo as a user runs it against Berth, and the registry's API as a client of one's own."""

import base64
import contextlib
import http.client
import json
import subprocess

from harness import Response, base_environment
from image_builder import Image, busybox_layer, oci_files, sha256, tar


def on_busybox(*layers, **options):
    return Image([busybox_layer(), *map(tar, layers)], **options)


def address(user, name):
    return f"127.0.0.1:{user.site.port}/{name}"


def skopeo(user, verb, *args, fails=False):
    """Goes by what skopeo_login() saved. Returns its output, or its complaint if it `fails`."""
    env = {**base_environment(), "HOME": user.cwd, "REGISTRY_AUTH_FILE": user.cwd / "auth.json"}
    sides = ("src-", "dest-") if verb == "copy" else ("",)
    command = ["skopeo", verb, *(f"--{side}tls-verify=false" for side in sides), *map(str, args)]
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    assert bool(done.returncode) == fails, done.stderr
    return done.stderr if fails else done.stdout


def skopeo_login(user, token=None, **options):
    server = address(user, "").rstrip("/")
    return skopeo(user, "login", "-u", user.name, "-p", token or user.token, server, **options)


def push(user, name, *images, flags=("--all",), compression="gzip", **options):
    archive = user.cwd / "pushed.tar"
    archive.write_bytes(tar(oci_files(*images, compression=compression)))
    target = f"docker://{address(user, name)}"
    return skopeo(user, "copy", *flags, f"oci-archive:{archive}", target, **options)


def pull(user, name, **options):
    """Returns the digest of the configuration that came."""
    folder = user.cwd / "pulled"
    said = skopeo(user, "copy", f"docker://{address(user, name)}", f"dir:{folder}", **options)
    if options.get("fails"):
        return said
    return json.loads((folder / "manifest.json").read_text())["config"]["digest"]


def v2(user, method, path, body=None, headers=None):
    pair = base64.b64encode(f"{user.name}:{user.token}".encode()).decode()
    connection = http.client.HTTPConnection("127.0.0.1", user.site.port, timeout=90)
    with contextlib.closing(connection):
        target = path if path.startswith("/") else f"/v2/{path}"
        connection.request(
            method, target, body, {"Authorization": f"Basic {pair}", **(headers or {})}
        )
        answer = connection.getresponse()
        return Response(answer.status, answer.headers, answer.read())


def upload(user, repository, data, digest=None):
    place = v2(user, "POST", f"{repository}/blobs/uploads/").headers["Location"]
    return v2(user, "PUT", f"{place}&digest={digest or 'sha256:' + sha256(data)}", data)


def put_manifest(user, repository, tag, manifest):
    kind = {"Content-Type": manifest["mediaType"]}
    return v2(user, "PUT", f"{repository}/manifests/{tag}", json.dumps(manifest), kind)


def blobs(site):
    """The digits of every blob in the registry."""
    folder = site.state / "registry/docker/registry/v2/blobs/sha256"
    with contextlib.suppress(FileNotFoundError):
        return {path.name for path in folder.glob("*/*")}
    return blobs(site)


def stored(site, kind):
    """The names of the engine's layers, its manifests or its scratch."""
    if site.engine == "local":
        return {path.name for path in (site.state / "engine/images" / kind).iterdir()}
    folder = site.state / "engine/imported"
    if kind == "layers":
        return {path.name for path in (folder / "blobs").iterdir()} - stored(site, "manifests")
    return {path.name for path in (folder / kind).iterdir()}
