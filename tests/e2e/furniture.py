"""A site on which one user has one of everything, and the paths that lead to each thing."""

import hashlib
import re

from harness import wait_until
from image_builder import Image, oci_files, tar
from pictures import png

# It is in the name or the contents of all that is hers alone.
MARK = "hush"
SMALL = {"cpus": 0.1, "memory": "64M"}
SNAPSHOT = tar({"code.txt": MARK})
IMAGE = tar(oci_files(Image([tar({"note": MARK})])))
KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f hush"
SCRIPT = """echo hush; echo berth: step=1 loss=0.5; echo hush >result; echo hush >~/note
    mkdir $BERTH_CHECKPOINT_DIR/hush; echo hush >$BERTH_CHECKPOINT_DIR/hush/weights
    berth-job checkpoint hush"""


def start(site):
    """With the settings that some of the things need."""
    (site.folder / "copies").mkdir(exist_ok=True)
    site.config = {
        "volume_copies": str(site.folder / "copies"),
        "volume_measure_every": "1d",  # So that no answer changes while they are read.
        "webhook_hosts": ["127.0.0.1"],
    }
    return site.start()


def make(user, path, /, **body):
    return user.api("POST", path, body).json


def furnish_site(admin):
    make(admin, "/groups", name="lab", owners=["ada"])
    make(admin, "/pools", name="spare", gpu_indexes=[7])
    make(admin, "/sizes", name="small", gpus=0.25)
    span = {"start": "2999-01-01T08:00:00Z", "end": "2999-01-01T09:00:00Z"}
    make(admin, "/windows", name="power", nodes=["elsewhere"], **span)
    make(admin, "/image-presets", name="plain", image="host")
    make(admin, "/reservations", name="term", group="lab", gpus=1, price="1", months=120)
    admin.api("PATCH", "/quotas", {"user": "ada", "max_gpus": 4})
    admin.api("PATCH", "/budgets", {"user": "ada", "amount": "1000"})
    return {
        "/groups/{name}": "lab",
        "/pools/{name}": "spare",
        "/sizes/{name}": "small",
        "/windows/{name}": "power",
        "/image-presets/{name}": "plain",
        "/reservations/{name}": "term",
        "/prices/{id}": make(admin, "/prices", resource="gpu", price="1.20")["id"],
        "/alert-rules/{name}": "gpu-hot",
        "/nodes/{name}": admin.api("GET", "/nodes").json["items"][0]["name"],
        "/users/{name}": "ada",
        "/agent/images/{name}": "any",
    }


def furnish_work(ada):
    ada.api("POST", "/snapshots", SNAPSHOT)
    job = ada.wait(ada.submit(SCRIPT, name=MARK, **SMALL), "succeeded")["id"]
    make(ada, "/environments", name=MARK, **SMALL)
    ada.berth("env", "exec", MARK, "--", "sh", "-c", "echo hush >/installed")
    ada.berth("env", "snapshot", MARK, "first")
    ada.berth("env", "stop", MARK)
    (snapshot,) = ada.api("GET", f"/environments/{MARK}").json["snapshots"]
    return {
        "/snapshots/{sha256}": hashlib.sha256(SNAPSHOT).hexdigest(),
        "/jobs/{id}": job,
        "/slurm/jobs/{id}": job,
        "/jobs/{id}/shares/{name}": "lab",
        "/jobs/{id}/checkpoints/{name}": MARK,
        "/jobs/{id}/apps/{name}": "jupyter",
        "/environments/{name}": f"ada%2F{MARK}",
        "/environments/{name}/snapshots/{id}": snapshot["id"],
        "/tickets/{id}": make(ada, "/tickets", title=MARK, job=job)["id"],
        "/silences/{id}": make(ada, "/silences", subject=f"job/{job}", **{"for": "1d"})["id"],
    }


def furnish_storage(ada):
    make(ada, "/volumes", name=MARK)
    ada.api("PUT", f"/volumes/{MARK}/content?path=note", MARK.encode())
    task = ada.api("POST", f"/volumes/{MARK}/copies").json["id"]
    copies = f"/volumes/{MARK}/copies"
    (copy,) = wait_until(lambda: ada.api("GET", copies).json["items"], "the copy")
    ada.berth("dataset", "create", "notes", "--source", f"volume:{MARK}")
    ada.api("PUT", f"/images/{MARK}:1", IMAGE)
    return {
        "/volumes/{name}": MARK,
        "/volumes/{name}/tasks/{id}": task,
        "/volumes/{name}/copies/{id}": copy["id"],
        "/datasets/{name}": "notes",
        "/images/{name}": f"ada%2F{MARK}:1",
        "/repositories/{name}": f"ada%2F{MARK}",
        "/image-imports/{id}": make(ada, "/image-imports", source=f"ada/{MARK}:1")["id"],
    }


def furnish_models(ada):
    ada.api("PUT", f"/volumes/{MARK}/content?path={MARK}.png", png())
    ada.berth("label", "create", MARK, "--source", f"volume:{MARK}", "--class", "cat")
    images = f"/label-projects/{MARK}/images"
    image = ada.api("GET", images).json["items"][0]["id"]
    ada.api("PUT", f"{images}/{image}/shapes", {"revision": 0, "shapes": [{"class": "cat"}]})
    script = "echo berth: loss={{n}}; echo hush >result"
    make(ada, f"/templates/{MARK}/versions", command=script, parameters={"n": 1}, **SMALL)
    flags = "--template", MARK, "-p", "n=1,2", "--minimize", "loss", "--wait"
    ada.berth("sweep", "create", MARK, *flags)
    ada.berth("model", "create", MARK, "--sweep", MARK)
    make(ada, "/services", name=MARK, model=MARK, command="sleep 600", **SMALL)
    ada.berth("service", "stop", MARK)
    return {
        "/label-projects/{name}": MARK,
        "/label-projects/{name}/images/{id}": image,
        "/templates/{name}": MARK,
        "/template-versions/{name}": f"{MARK}:1",
        "/sweeps/{name}": ada.api("GET", f"/sweeps/{MARK}").json["id"],
        "/models/{name}": MARK,
        "/model-versions/{name}": f"{MARK}:1",
        "/services/{name}": f"ada%2F{MARK}",
        "/services/{name}/tokens/{id}": make(ada, f"/services/{MARK}/tokens")["id"],
    }


def furnish_account(ada):
    ada.api("PUT", "/secrets/HUSH", {"value": MARK})
    make(ada, "/webhooks", name=MARK, url="http://127.0.0.1:9/", kinds=["budget"])
    make(ada, "/ssh/keys", key=KEY)
    return {
        "/secrets/{name}": "HUSH",
        "/webhooks/{name}": MARK,
        "/ssh/keys/{id}": ada.api("GET", "/ssh/keys").json["items"][0]["id"],
        "/tokens/{id}": make(ada, "/tokens", name=MARK)["id"],
    }


def furnish(ada):
    """Returns the value for each parameter in a route's path, by the path up to there."""
    return {
        **furnish_site(ada.site.admin),
        **furnish_account(ada),
        **furnish_storage(ada),
        **furnish_work(ada),
        **furnish_models(ada),
    }


def path_to(template, things):
    def fill(found):
        start = template[: found.end()]
        assert start in things, f"tests/e2e/furniture.py makes nothing for {start}"
        return str(things[start])

    return re.sub(r"\{\w+\}", fill, template)
