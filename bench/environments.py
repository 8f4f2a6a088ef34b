#!/usr/bin/python3
"""Times environments on the local engine: a shell in one, fifty at once, the proxy for apps, and a
large image against umoci."""

import argparse
import json
import os
import socket
import ssl
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

from scene import isolate
from systems import TOP, Berth, output_of, resident_mib

ENVIRONMENTS = 50
FRAME_BYTES = 1 << 20
IMAGE_BYTES = 2 * 10**9
LAYERS = 4


def timed(action: Callable[[], object]) -> float:
    began = time.monotonic()
    action()
    return time.monotonic() - began


def shell_after(berth: Berth, verb: str, name: str, *flags: str) -> None:
    berth.berth("env", verb, name, *flags)
    if berth.berth("env", "exec", name, "--", "sh", "-c", "echo up") != "up\n":
        raise RuntimeError(f"{name} has no shell")


def measure_shells(berth: Berth) -> None:
    shell_after(berth, "create", "dev")
    berth.berth("env", "exec", "dev", "--", "cp", "-r", "/usr/lib/python3.11", "/installed")
    starts = []
    for _ in range(15):
        berth.berth("env", "stop", "dev")
        starts.append(timed(lambda: shell_after(berth, "start", "dev")))
    print(f"From stopped to a shell: {statistics.median(starts):.2f} s, worst {max(starts):.2f} s")

    names = [f"many-{number}" for number in range(ENVIRONMENTS)]
    with ThreadPoolExecutor(ENVIRONMENTS) as pool:
        seconds = timed(lambda: list(pool.map(lambda n: shell_after(berth, "create", n), names)))
    running = sum(e["state"] == "running" for e in json.loads(berth.berth("env", "ls", "--json")))
    memory = resident_mib(berth)
    print(f"{running - 1} made at once, each with a shell: {seconds:.1f} s; {memory:.0f} MiB")
    berth.berth("env", "stop", "dev", *names)


def open_socket(url: str) -> socket.socket:
    """The echo app takes its frames with a mask of zeros."""
    parts = urlsplit(url)
    connection = socket.create_connection(("127.0.0.1", parts.port or 0))
    if parts.scheme == "https":
        connection = ssl._create_unverified_context().wrap_socket(connection)
    connection.sendall(
        f"GET / HTTP/1.1\r\nHost: {parts.netloc}\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
        f"Authorization: Bearer {os.environ['BERTH_TOKEN']}\r\nSec-WebSocket-Version: 13\r\n"
        "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n".encode()
    )
    head = b""
    while not head.endswith(b"\r\n\r\n"):
        head += connection.recv(1) or b"hung up\r\n\r\n"
    if b" 101 " not in head:
        raise RuntimeError(head)
    return connection


def echo(connection: socket.socket, frames: int) -> float:
    """Megabytes a second in each direction, with one frame under way at a time."""
    frame = b"\x82\xff" + FRAME_BYTES.to_bytes(8, "big") + bytes(4) + os.urandom(FRAME_BYTES)
    buffer = bytearray(FRAME_BYTES)
    began = time.monotonic()
    for _ in range(frames):
        connection.sendall(frame)
        missing = len(frame) - 4
        while missing:
            if not (count := connection.recv_into(buffer)):
                raise RuntimeError("the proxy hung up")
            missing -= count
    return frames * FRAME_BYTES / 1e6 / (time.monotonic() - began)


def measure_proxy(berth: Berth) -> None:
    app = ["python3", "-c", (TOP / "tests/e2e/echo_app.py").read_text(), "8000"]
    job = berth.berth("run", "--detach", "--no-upload", "--cpus=2", "--", *app).strip()
    url = json.loads(berth.berth("open", job, "8000", "--json"))["url"]
    with subprocess.Popen(app) as bare:
        time.sleep(1)
        with open_socket("http://127.0.0.1:8000") as connection:
            direct = echo(connection, 1024)
        bare.kill()
    with open_socket(url.replace("http:", "https:")) as connection:
        for frames in (64, 4096):
            rate, memory = echo(connection, frames), resident_mib(berth)
            print(f"The proxy, {frames} MiB each way: {rate:.0f} MB/s; {memory:.0f} MiB")
    print(f"The same app with no proxy and no TLS: {direct:.0f} MB/s")
    berth.berth("stop", job)


def make_image(folder: Path) -> Path:
    """An OCI layout of this machine's libraries, which are what framework images are made of."""
    layout, files, size = folder / "layout", [], 0
    for path in sorted(Path("/usr/lib").rglob("*")):
        if size < IMAGE_BYTES and path.is_file() and not path.is_symlink():
            files.append(str(path)[1:])
            size += path.stat().st_size
    output_of("umoci", "init", f"--layout={layout}")
    output_of("umoci", "new", f"--image={layout}:big")
    step = len(files) // LAYERS + 1
    for part in [files[n : n + step] for n in range(0, len(files), step)] + [["bin/busybox"]]:
        pack = ["tar", "-C/", "-cf", str(folder / "layer"), "--verbatim-files-from", "-T-"]
        subprocess.run(pack, input="\n".join(part), text=True, check=True)
        output_of("umoci", "raw", "add-layer", f"--image={layout}:big", str(folder / "layer"))
    output_of("umoci", "gc", f"--layout={layout}")
    output_of("tar", "-C", str(layout), "-cf", str(folder / "big.tar"), ".")
    packed = (folder / "big.tar").stat().st_size
    print(f"The image: {len(files)} files, {size / 1e9:.2f} GB, {packed / 1e9:.2f} GB with gzip")
    return layout


def measure_image(berth: Berth, folder: Path) -> None:
    layout = make_image(folder)

    def run_on_it() -> None:
        berth.berth("run", "--no-upload", "--image=big", "--", "/bin/busybox", "true")

    os.sync()
    umoci = timed(lambda: output_of("umoci", "unpack", f"--image={layout}:big", f"{folder}/bundle"))
    flush = timed(os.sync)
    first = timed(lambda: berth.berth("image", "import", str(folder / "big.tar"))) + timed(
        run_on_it
    )
    print(f"umoci unpack: {umoci:.1f} s, and {flush:.1f} s more to reach the disk")
    print(f"Importing it and running a job: {first:.1f} s, {first / umoci:.2f} of umoci's")
    print(f"The second job: {timed(run_on_it):.2f} s")


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    isolate("umoci")
    with tempfile.TemporaryDirectory(prefix="berth-bench-", dir="/var/tmp") as name:
        folder = Path(name)
        (folder / "share").mkdir()
        berth = Berth(folder / "state", folder / "share", {})
        try:
            measure_shells(berth)
            measure_proxy(berth)
            measure_image(berth, folder)
        finally:
            berth.close()


if __name__ == "__main__":
    main()
