"""What each page takes for granted: its job 12, its colleagues, its files, and on loopback the
other servers that it names. A page with no scene gets a reader who has just arrived."""

import contextlib
import datetime
import gzip
import http.server
import threading
import zipfile

from apps import tools_folder
from environments import inside, make_wheel
from harness import BUILD, wait_until
from image_builder import tar
from machine import free_port, run
from manual_reader import TRAINING
from outside_registry import registry_on_loopback
from pictures import png
from postgres import running_postgres
from registries import on_busybox
from services import onnx_tools_folder
from stores import KEYS, S3Server
from test_diagnosis import HANGS_ONCE
from test_service_presets import colour_model, green_png
from test_sim import JOBS, PODS, TWO_NODES, fault_trace

SCENES = {}
TRAINS_ON = "python3 train.py; mkdir results; exec sleep 600"
SERVER = """
import http.server, os
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
http.server.HTTPServer(("", int(os.environ.get("PORT", 8000))), Handler).serve_forever()
"""


def scene(page):
    return lambda function: SCENES.setdefault(page, function)


def join_vision(reader):
    reader.admin.berth("group", "create", "vision", "--member", "ann", "--member", "grace")


def as_colleague(reader, name, pattern):
    reader.reads(f"(?={pattern})", f"BERTH_TOKEN={reader.colleagues[name].token} ")


def offer_einops(reader):
    """pip finds a wheel of the test's in its place, and asks no index."""
    make_wheel(reader.site.share, "1.0")
    reader.site.config["env"] |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(reader.site.share)}
    reader.reads("einops", "greeter")


def prepare_ssh(reader):
    folder = f"{reader.variables['HOME']}/.ssh"
    reader.write(f"{folder}/config", "BatchMode yes\nStrictHostKeyChecking accept-new\n")
    run("ssh-keygen", "-qt", "ed25519", "-N", "", "-f", f"{folder}/id_ed25519")
    reader.reads("7022", reader.user.api("GET", "/ssh").json["port"])
    reader.reads("berth.example.com", "127.0.0.1")


def work_in_the_share(reader):
    reader.write("train.sbatch", "#!/bin/sh\n#SBATCH --gpus=1\npython3 train.py\n")
    reader.shell(f"cp train.* {reader.site.share} && cd {reader.site.share}")


@scene("README.md")
def readme(reader):
    reader.arrive(tools=tools_folder())
    reader.write(reader.site.share / "nfs/faces/one.png", png())
    reader.user.wait_for_output(reader.start_job(TRAINS_ON), "no error")
    reader.before("berth slurm", lambda: work_in_the_share(reader))


@scene("administration.md")
def administration(reader):
    reader.arrive().promote()
    reader.answer("berth user create", (": ", "correct horse"), (": ", "correct horse"))


@scene("alerts.md")
def alerts(reader):
    class Chat(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"ok")

    chat = reader.closing.enter_context(http.server.HTTPServer(("127.0.0.1", 0), Chat))
    threading.Thread(target=chat.serve_forever).start()
    reader.closing.callback(chat.shutdown)
    reader.arrive(webhook_hosts=["127.0.0.1"])
    reader.reads("https://hooks.slack.com", f"http://127.0.0.1:{chat.server_port}")
    reader.before("berth alert silence", reader.promote)


@scene("api.md")
def api(reader):
    join_vision(reader.arrive())
    reader.before("api /jobs/1/log", lambda: reader.user.wait(1))
    reader.before("api /pools", reader.promote)


@scene("apps.md")
def apps(reader):
    reader.arrive(tools=tools_folder()).finish_job("python3 train.py")
    reader.user.berth("env", "create", "dev")
    server = reader.write(reader.site.share / "serve.py", SERVER)
    inside(reader.user, "dev", f"setsid python3 {server} </dev/null >/dev/null 2>&1 &")


@scene("availability.md")
def availability(reader):
    site = reader.arrive().site
    reader.promote()
    database = reader.closing.enter_context(running_postgres()).create_database()
    reader.closing.callback(setattr, site, "process", None)
    reader.closing.callback(site.close)
    reader.reads("postgresql://berth@db.example/berth", database)

    def start_on_postgres():
        site.database = database
        site.start()

    reader.before("berthd", site.stop)
    reader.before("berth backup", start_on_postgres)
    reader.before("berth restore", lambda: reader.reads("/var/lib/berth", site.folder / "new"))


@scene("checkpoints.md")
def checkpoints(reader):
    reader.arrive()
    reader.prelude = "import os, subprocess, torch\nmodel, step = torch.nn.Linear(2, 2), 500\n"
    reader.before("berth clone", lambda: reader.user.wait(reader.job, "succeeded"))


@scene("checks.md")
def checks(reader):
    reader.arrive().start_job(TRAINS_ON, "--gpus=1")
    reader.before("berth node", reader.promote)


@scene("datasets.md")
def datasets(reader):
    (folder := reader.site.folder / "s3").mkdir()
    s3 = reader.closing.enter_context(contextlib.closing(S3Server("minio", folder)))
    bucket = s3.new_bucket({"labels/one.txt": b"one"})
    reader.arrive(dataset_hosts=["127.0.0.1"], ca_certificates=[str(folder / "public.crt")])
    join_vision(reader)
    reader.user.api("PUT", "/secrets/S3_KEYS", {"value": ":".join(KEYS.values())})
    reader.reads("s3://corpora", f"s3://{bucket}")
    reader.reads("s3.example", f"127.0.0.1:{s3.port}")
    for name in ("imagenet/one.png", "wav/one.wav"):
        reader.write(reader.site.share / "nfs" / name, png())
    as_colleague(reader, "bob", "berth dataset request")


@scene("debugging.md")
def debugging(reader):
    offer_einops(reader)
    reader.site.config["env"]["PIP_BREAK_SYSTEM_PACKAGES"] = "1"
    reader.arrive().write("train.py", "import greeter")

    def await_failure():
        reader.job = 1
        wait_until(lambda: reader.user.job(1)["kept_alive_until"], "the failure")

    reader.before("berth exec", await_failure)
    reader.before("berth-job", lambda: setattr(reader, "container", reader.job))


@scene("diagnosis.md")
def diagnosis(reader):
    reader.arrive(sample_seconds=0.2).write("hangs.py", HANGS_ONCE)

    def hang_once():
        job = reader.start_job("python3 hangs.py; exec sleep 600", *flags)
        wait_until(lambda: "attempt 1" in reader.user.berth("stacks", job, code=None).stdout)
        wait_until(lambda: reader.user.job(job)["attempt"] == 2, "the restart")
        reader.user.wait(job, "running")

    flags = "--workers=2", "--framework=pytorch", "--restart-on=hang"
    reader.before("berth show", hang_once)


@scene("distributed.md")
def distributed(reader):
    def enter_a_gang():
        reader.container = reader.start_job(TRAINS_ON, "--workers=4")
        reader.reads("job-12", f"job-{reader.job}")

    reader.arrive().before("$BERTH_RSH", enter_a_gang)


@scene("environments.md")
def environments(reader):
    offer_einops(reader)
    reader.arrive(tools=tools_folder()).before("berth env policy", reader.promote)


@scene("failures.md")
def failures(reader):
    reader.arrive().start_job("true", "--begin=1h", until=["pending"])
    reader.before("berth pool", reader.promote)


@scene("gpu-sharing.md")
def gpu_sharing(reader):
    reader.arrive().admin.berth("pool", "create", "dev", "--gpu-index", 7)
    reader.before("berth pool", reader.promote)


@scene("images.md")
def images(reader):
    def registry(name, login=None):
        (folder := reader.site.folder / name).mkdir()
        return reader.closing.enter_context(registry_on_loopback(folder, login))

    public, private = registry("public"), registry("private", ("$oauthtoken", "key"))
    join_vision(reader.arrive(registries=[public.address, private.address]))
    image = on_busybox()
    outside = public.push("any:1", image)
    for preset in reader.admin.json("image", "preset", "ls"):
        reader.admin.berth("image", "preset", "set", preset["name"], "--image", outside)
    reader.reads(r"python:3\.12|pytorch/pytorch:\S+", outside)
    reader.reads(r"nvcr\.io/\S+", private.push("pytorch:1", image))
    reader.write("ngc.key", "key\n")
    reader.write("trainer.tar", tar(image.docker_files("trainer:v0")))
    for name in ("Dockerfile", "docker/Dockerfile"):
        reader.write(name, "FROM trainer:v1 AS runtime\nCOPY train.py /\n")
    reader.user.api("PUT", "/secrets/PIP_TOKEN", {"value": "hush"})
    reader.admin.berth("image", "import", reader.user.cwd / "trainer.tar", "--name=public/lab:v3")
    reader.before("berth image preset create", reader.promote)


@scene("jobs.md")
def jobs(reader):
    def train(*flags):
        reader.user.wait_for_output(reader.start_job(TRAINS_ON, *flags), "no error")

    join_vision(reader.arrive())
    reader.reads(r"ghcr\.io/\S+", "host")
    reader.write("config.yaml")
    reader.user.api("PUT", "/secrets/HF_TOKEN", {"value": "hush"})
    reader.admin.api("PATCH", "/users/ann", {"password": "correct horse"})
    reader.reads("--user ada", "--user ann")
    train()
    reader.before("berth why", lambda: reader.start_job("true", "--begin=1h", until=["pending"]))
    reader.before("berth logs --worker", lambda: train("--workers=4"))
    reader.before("berth logs 12", lambda: reader.finish_job("python3 train.py"))
    reader.before("berth secret", lambda: reader.user.berth("secret", "rm", "HF_TOKEN"))
    reader.answer("berth secret", (": ", "hush"))
    reader.answer("berth login", ("assword", "correct horse"))


@scene("labelling.md")
def labelling(reader):
    join_vision(reader.arrive())
    for number in range(5):
        reader.write(f"2031/{number}.png", png())
        reader.write(f"labels/{number}.txt", "0 0.5 0.5 0.2 0.2\n")
    reader.write("labels/classes.txt", "cat\ndog\n")
    reader.shell("berth volume create photos && berth volume upload 2031 photos:")
    reader.before("berth label show", lambda: reader.shell("berth label import pets labels"))


@scene("models.md")
def models(reader):
    join_vision(reader.arrive())
    reader.finish_job("echo weights >model.onnx")
    reader.write("llama/config.json", "{}")
    unalias = "berth model set digits:1 --remove-alias production"
    reader.before("berth model rm", lambda: reader.shell(unalias))


@scene("people.md")
def people(reader):
    reader.arrive().promote()
    reader.write("class.csv", "username,email\nada,ada@example.org\n")


@scene("progress.md")
def progress(reader):
    reader.arrive().prelude = "import json, os\nstep, total, loss = 120, 1000, 0.43\n"


@scene("scheduling.md")
def scheduling(reader):
    reader.arrive().start_job("true", "--begin=1h", until=["pending"])
    reader.before("berth pool", reader.promote)


@scene("services.md")
def services(reader):
    join_vision(reader.arrive(tools=onnx_tools_folder()))
    as_colleague(reader, "grace", r"berth service \w+ ann/")
    reader.write("model.onnx", colour_model())
    reader.write("seven.png", green_png(2))
    reader.write("serve.py", SERVER)
    for name in ("digits", "tagger"):
        reader.user.berth("model", "create", name, "--from", "model.onnx", "--alias", "production")
    reader.reads("curl ", "curl --fail-with-body ")


@scene("simulator.md")
def simulator(reader):
    join_vision(reader.arrive())
    reader.shell("berth run --gpus 1 --group vision -- true")
    reader.promote()
    reader.shell("berth group create speech && berth pool create train --gpu-index 0")
    reader.write("rules.yaml", "quotas: [{group: vision, max_gpus: 4}]\n")
    reader.write("nodes.csv", TWO_NODES)
    reader.write("pods.csv", PODS + "one,1000,1024,1,500,\n")
    reader.write("jobs.csv.gz", gzip.compress(f"{JOBS}2030-01-31 09:00:00,60,8,a\n".encode()))
    reader.write("tenants.csv", "vc\na\n")
    reader.write("fault_trace.json", fault_trace(("a", 21, "start"), ("a", 99, "end")))


@scene("slurm.md")
def slurm(reader):
    work_in_the_share(reader.arrive())
    reader.admin.api("PATCH", "/users/ann", {"password": "correct horse"})
    reader.answer("berth login", (": ", "ann"), ("assword", "correct horse"))
    reader.reads("/usr/lib/berth/slurm", BUILD / "slurm")
    reader.reads("--nodes=4", "--nodes=1")


@scene("ssh.md")
def ssh(reader):
    prepare_ssh(reader.arrive())
    reader.user.berth("env", "create", "dev")
    reader.write("src/train.py", TRAINING)


def has_a_template(reader):
    flags = "-p lr=0.01 -p optimizer=adam -p cards=1"
    reader.shell(f"berth template create train {flags} -- python3 train.py")


@scene("sweeps.md")
def sweeps(reader):
    has_a_template(reader.arrive())
    reader.write("train.py", TRAINING.replace("model.pt", "model.onnx"))


@scene("templates.md")
def templates(reader):
    join_vision(reader.arrive())
    job = reader.finish_job("python3 train.py --lr 0.01 --epochs 10")
    reader.reads(r"(?<= )15\b", job + 1)
    again = "berth template create train --template train --memory 8G"
    reader.before("berth template diff", lambda: reader.shell(again))
    reader.reads("template: train:2", "template: train:3")


@scene("tickets.md")
def tickets(reader):
    join_vision(reader.arrive())
    reader.finish_job("true")
    reader.user.berth("volume", "create", "runs")


@scene("usage.md")
def usage(reader):
    """No budget is spent, so no mail is sent."""
    mail = {"server": f"smtp://127.0.0.1:{free_port()}", "from": "berth@example.org"}
    join_vision(reader.arrive(mail=mail))
    reader.site.add_user("ada")
    reader.admin.berth("pool", "create", "h100", *(f"--gpu-index={index}" for index in range(8)))
    reader.promote()
    reader.reads("2030", datetime.date.today().year + 1)


@scene("volumes.md")
def volumes(reader):
    (copies := reader.site.folder / "copies").mkdir()
    join_vision(reader.arrive(volume_copies=str(copies)))
    prepare_ssh(reader)
    with zipfile.ZipFile(reader.user.cwd / "images.zip", "w") as archive:
        archive.writestr("one.png", png())
    reader.write("results/loss.txt", "0.5\n")
    reader.finish_job("mkdir -p ~/runs/exp-3 && touch ~/runs/exp-3/model.pt")
    reader.shell("berth ssh-key add && berth ssh-config")

    def choose_a_copy():
        reader.reads(
            "--copy 7", f"--copy {reader.user.json('volume', 'copy', 'ls', 'faces')[0]['id']}"
        )

    reader.before("berth volume files", choose_a_copy)
