"""Servers that datasets come from: real S3 servers, an unreliable way to one, and a stand-in for
HDFS, which neither Debian nor conda-forge has."""

import contextlib
import hashlib
import hmac
import http.client
import http.server
import itertools
import json
import os
import ssl
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from harness import ROOT, require, wait_until
from machine import free_port

KEYS = {"access_key": "an-access-key", "secret_key": "a/secret+of the=test"}


def make_certificate(folder):
    """Returns the files of a self-signed certificate and of its key."""
    files = folder / "public.crt", folder / "private.key"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    options = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", files[0], "-keyout", files[1]]
    subprocess.run([*command.split(), *options], check=True, capture_output=True)
    return files


class S3Server:
    """MinIO, on TLS with an authority of its own; or SeaweedFS."""

    def __init__(self, tool, folder):
        found = subprocess.run(
            [ROOT / "scripts/install-tool", tool], capture_output=True, text=True
        )
        require(found.returncode == 0, f"{tool}, from scripts/install-tool")
        self.port, self.ca, self.context = free_port(), None, None
        self.buckets = (f"bucket-{number}" for number in itertools.count())
        options = self.minio_options(folder) if tool == "minio" else self.weed_options(folder)
        environment = {
            "HOME": str(folder),
            "MINIO_ROOT_USER": KEYS["access_key"],
            "MINIO_ROOT_PASSWORD": KEYS["secret_key"],
            "MINIO_BROWSER": "off",
            "MINIO_UPDATE": "off",
        }
        with open(folder / "log", "w") as log:
            command = [found.stdout.strip(), "server", *options]
            self.process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)

    def minio_options(self, folder):
        certificate, _ = make_certificate(folder)
        self.ca, self.context = (
            certificate.read_text(),
            ssl.create_default_context(cafile=certificate),
        )
        return ["--address", f"127.0.0.1:{self.port}", "--certs-dir", folder, folder / "data"]

    def weed_options(self, folder):
        keys = [{"accessKey": KEYS["access_key"], "secretKey": KEYS["secret_key"]}]
        identity = {
            "name": "test",
            "credentials": keys,
            "actions": ["Admin", "Read", "Write", "List"],
        }
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        ports = [
            f"-{part}.port{kind}={self.port if (part, kind) == ('s3', '') else free_port()}"
            for part in ("master", "volume", "filer", "s3")
            for kind in ("", ".grpc")
        ]
        sizes = [
            "-master.volumeSizeLimitMB=64",
            "-volume.max=100",
            "-master.telemetry=false",
            "-s3.port.iceberg=0",
        ]
        return [
            f"-dir={folder}",
            "-ip=127.0.0.1",
            "-s3",
            f"-s3.config={folder}/s3.json",
            *ports,
            *sizes,
        ]

    def close(self):
        self.process.kill()
        self.process.wait()

    def connect(self):
        if self.context:
            return http.client.HTTPSConnection("127.0.0.1", self.port, context=self.context)
        return http.client.HTTPConnection("127.0.0.1", self.port)

    def put(self, connection, path, body=b"", query=""):
        stamp, path = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime()), quote(path)
        body_hash, scope = (
            hashlib.sha256(body).hexdigest(),
            f"{stamp[:8]}/us-east-1/s3/aws4_request",
        )
        headers = {
            "host": f"127.0.0.1:{self.port}",
            "x-amz-content-sha256": body_hash,
            "x-amz-date": stamp,
        }
        lines = [f"{name}:{value}" for name, value in headers.items()]
        request = "\n".join(["PUT", path, query, *lines, "", ";".join(headers), body_hash])
        text = f"AWS4-HMAC-SHA256\n{stamp}\n{scope}\n{hashlib.sha256(request.encode()).hexdigest()}"
        key = f"AWS4{KEYS['secret_key']}".encode()
        for part in [*scope.split("/"), text]:
            key = hmac.digest(key, part.encode(), "sha256")
        headers["authorization"] = (
            f"AWS4-HMAC-SHA256 Credential={KEYS['access_key']}/{scope},"
            f"SignedHeaders={';'.join(headers)},Signature={key.hex()}"
        )
        connection.request("PUT", f"{path}?{query}" if query else path, body, headers)
        response = connection.getresponse()
        return response.status, response.read()

    def upload(self, bucket, files):
        def upload_some(names):
            with contextlib.closing(self.connect()) as connection:
                for name in names:
                    assert self.put(connection, f"/{bucket}/{name}", files[name]) == (200, b"")

        with ThreadPoolExecutor(4) as threads:
            list(threads.map(upload_some, ([*files][i::4] for i in range(4))))

    def new_bucket(self, files):
        def made():
            assert self.process.poll() is None
            with contextlib.suppress(OSError), contextlib.closing(self.connect()) as connection:
                bucket = next(self.buckets)
                return self.put(connection, f"/{bucket}")[0] == 200 and bucket

        bucket = wait_until(made, "the S3 server", timeout=120)
        self.upload(bucket, files)
        return bucket

    def source(self, path, **more):
        endpoint = f"{'https' if self.ca else 'http'}://127.0.0.1:{self.port}"
        return {"location": f"s3://{path}", "endpoint": endpoint, "ca": self.ca, **KEYS, **more}


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_GET(self):
        self.server.owner.serve(self)

    def answer(self, status, body=b"", headers=(), cut_short=False):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in [*dict(headers).items(), ("Content-Length", len(body))]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if cut_short else body)
        self.close_connection = cut_short

    def log_message(self, *_):
        pass


class Server(http.server.ThreadingHTTPServer):
    request_queue_size = 256


@contextlib.contextmanager
def serving(owner):
    """Gives the port on which owner.serve() gets each request."""
    with Server(("127.0.0.1", 0), Handler) as server:
        server.owner = owner
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


class Unreliable:
    """Passes requests on to an S3 server, but fails each in three ways first."""

    def __init__(self, s3):
        self.s3, self.tries, self.down = s3, {}, False

    def serve(self, request):
        tries = self.tries.setdefault((request.path, request.headers["Range"]), itertools.count())
        turn = next(tries)
        if turn == 0 or self.down:
            return request.answer(
                503, b"<Error><Code>SlowDown</Code><Message>Later</Message></Error>"
            )
        if turn == 1:
            request.close_connection = True
            return None
        with contextlib.closing(self.s3.connect()) as connection:
            connection.request("GET", request.path, headers=dict(request.headers))
            response = connection.getresponse()
            headers = {name: response.headers[name] or "" for name in ("ETag", "Content-Range")}
            return request.answer(response.status, response.read(), headers, cut_short=turn == 2)


class StandInHdfs:
    """A name node and its data node over a folder, after the documentation of WebHDFS. The user
    `hdfs` owns everything."""

    BATCH = 100

    def __init__(self, folder):
        self.folder, self.has_batches, self.data_node, self.data_reads = folder, True, None, 0

    @staticmethod
    def describe(path, suffix=""):
        status = path.stat()
        return {
            "pathSuffix": suffix,
            "type": "DIRECTORY" if path.is_dir() else "FILE",
            "length": 0 if path.is_dir() else status.st_size,
            "modificationTime": status.st_mtime_ns // 1_000_000,
            "permission": f"{status.st_mode & 0o777:o}",
        }

    def serve(self, request):
        def refuse(status, exception):
            request.answer(
                status, {"RemoteException": {"exception": exception, "message": exception}}
            )

        url = urlsplit(request.path)
        query = dict(parse_qsl(url.query))
        path, operation = self.folder / unquote(url.path).removeprefix("/webhdfs/v1/"), query["op"]
        if not path.exists():
            refuse(404, "FileNotFoundException")
        elif operation == "GETFILESTATUS":
            request.answer(200, {"FileStatus": self.describe(path)})
        elif not path.stat().st_mode & 0o004 and query.get("user.name") != "hdfs":
            refuse(403, "AccessControlException")
        elif operation == "CHECKACCESS":
            request.answer(200)
        elif operation == "OPEN" and "namenoderpcaddress" not in query:
            location = f"http://{self.data_node}{request.path}&namenoderpcaddress=nn:8020"
            request.answer(307, headers={"Location": location})
        elif operation == "OPEN":
            self.data_reads += 1
            with open(path, "rb") as file:
                request.answer(
                    200, os.pread(file.fileno(), int(query["length"]), int(query["offset"]))
                )
        elif operation == "LISTSTATUS" or (operation == "LISTSTATUS_BATCH" and self.has_batches):
            request.answer(200, self.list(path, operation, query.get("startAfter", "")))
        else:
            refuse(400, "IllegalArgumentException")

    def list(self, path, operation, after):
        names = (
            [name for name in sorted(os.listdir(path)) if name > after] if path.is_dir() else [""]
        )
        batch = names if operation == "LISTSTATUS" else names[: self.BATCH]
        statuses = {
            "FileStatuses": {"FileStatus": [self.describe(path / name, name) for name in batch]}
        }
        listing = {"partialListing": statuses, "remainingEntries": len(names) - len(batch)}
        return statuses if operation == "LISTSTATUS" else {"DirectoryListing": listing}
