"""The pack for a site with no internet, on a cluster that has seen nothing else of Berth."""

import gzip
import json
import os
import tarfile

import pytest
from harness import BUILD, ROOT, wait_until
from image_builder import Image, busybox_layer, tar
from testbed import helm_program, output

OWN_IMAGE = "localhost/lab/tools:1"
PASSWORD = "correct horse battery"


def pack_offline(folder, *args, **options):
    helm_program()
    env = {**os.environ, "BERTH_BUILD": BUILD}
    return output(ROOT / "scripts/pack-offline", "--output", folder, *args, env=env, **options)


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("notes.txt", b"text", "use --add"),
        ("text.tar", b"text", "holds no image with a name"),
        ("nameless.tar", tar(Image([tar({})]).docker_files()), "holds no image with a name"),
        ("berth.tar", tar(Image([tar({})]).docker_files(OWN_IMAGE)), "two files are named"),
    ],
    ids=["suffix", "no archive", "no name", "taken"],
)
def test_what_no_node_could_use_is_not_packed(tmp_path, name, content, words):
    (tmp_path / name).write_bytes(content)
    assert words in pack_offline(tmp_path, tmp_path / name, code=1)
    assert os.listdir(tmp_path) == [name]


@pytest.fixture
def pack(tmp_path):
    image = Image([busybox_layer(), tar({"from": "the pack"})], {"Env": ["PATH=/bin"]})
    (tmp_path / "own tools.tar.gz").write_bytes(gzip.compress(tar(image.docker_files(OWN_IMAGE))))
    (tmp_path / "install.sh").write_text("carried along\n")
    made = pack_offline(tmp_path, tmp_path / "own tools.tar.gz", "--add", tmp_path / "install.sh")
    with tarfile.open(made.strip()) as archive:
        archive.extractall(tmp_path / "site")
    (folder,) = (tmp_path / "site").iterdir()
    return folder


def check_loading(cluster, pack):
    load, extra = pack / "bin/load-images", pack / "extra/install.sh"
    extra.write_text("damaged\n")
    assert "the pack is damaged" in cluster.on("node1", load, "containerd", code=1)
    extra.write_text("carried along\n")
    cluster.on("node1", load, "containerd")
    pinned = 'labels."io.cri-containerd.pinned"==pinned'
    assert OWN_IMAGE in cluster.on("node1", "ctr", "-n", "k8s.io", "images", "ls", "-q", pinned)
    # There is no k3s here, but the node's /var/lib is its own.
    cluster.on("node1", load, "k3s")
    for_k3s = cluster.state / "node1/lib/rancher/k3s/agent/images"
    assert sorted(os.listdir(for_k3s)) == sorted(os.listdir(pack / "images"))


def volume(cluster, name, mode, storage_class):
    """The testbed has no provisioner."""
    (cluster.state / name).mkdir()
    spec = {
        "capacity": {"storage": "1Ti"},
        "accessModes": [mode],
        "storageClassName": storage_class,
        "hostPath": {"path": str(cluster.state / name)},
    }
    return {
        "apiVersion": "v1",
        "kind": "PersistentVolume",
        "metadata": {"name": name},
        "spec": spec,
    }


def prepare_site(cluster, folder):
    """Returns the chart's values: claims for storage, and a certificate of the site's own."""
    cluster.apply(
        volume(cluster, "state", "ReadWriteOnce", ""),
        volume(cluster, "data", "ReadWriteMany", "shared"),
    )
    certificate, key = folder / "tls.crt", folder / "tls.key"
    output(
        *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=lab"),
        *("-keyout", key, "-out", certificate),
    )
    cluster.kubectl("create", "namespace", "lab")
    cluster.kubectl("-nlab", "create", "secret", "tls", "tls", "--cert", certificate, "--key", key)
    return {
        "config": {"default_image": OWN_IMAGE},
        "server": {"tlsSecret": "tls"},
        "storage": {"data": {"storageClass": "shared"}},
    }


@pytest.mark.own_cluster(nodes=1, images=False)
@pytest.mark.slow
def test_a_site_installs_from_the_pack_and_keeps_its_state_through_a_mistake(cluster, pack):
    def helm(verb, *args):
        command = [pack / "bin/helm", *verb.split(), "berth", *args, "--namespace", "lab"]
        return cluster.run(*command, input=json.dumps(values))

    def berth(*args, **options):
        env = {"HOME": str(pack.parent), "PATH": "/usr/bin:/bin"}
        return output(pack / "bin/berth", *args, env=env, cwd=pack / "extra", **options)

    def server_status():
        pod = cluster.api("GET", "/api/v1/namespaces/lab/pods/berth-server-0")
        return pod["status"] if pod else {}

    def log_in():
        fingerprint = output(
            "openssl", "x509", "-in", pack.parent / "tls.crt", "-noout", "-sha256", "-fingerprint"
        )
        flags = [
            "--user",
            "ada",
            "--password-stdin",
            "--fingerprint",
            fingerprint.split("=")[1].strip(),
        ]
        berth("login", f"https://{server_status()['podIP']}:7420", *flags, input=PASSWORD)

    check_loading(cluster, pack)
    values = prepare_site(cluster, pack.parent)
    install = (pack / "chart.tgz", "--values", "-")
    assert "berth doctor" in helm("install", *install, "--wait")
    script = ". /var/lib/berth/admin.env && berth doctor && berth user create ada --password-stdin"
    cluster.kubectl(
        "-nlab", "exec", "-i", "berth-server-0", "--", "sh", "-c", script, input=PASSWORD
    )
    log_in()
    assert berth("run", "--gpus", 1, "--", "sh", "-c", "cat /from install.sh | tee ~/kept") == (
        "the packcarried along\n"
    )

    helm("uninstall", "--wait")
    helm("install", *install, "--set", "config.log_haed=1M")
    wait_until(lambda: "did you mean" in json.dumps(server_status()), "the complaint", pause=0.2)
    helm("upgrade", *install, "--wait")
    log_in()
    assert berth("logs", 1) == berth("run", "--", "sh", "-c", "cat ~/kept")
