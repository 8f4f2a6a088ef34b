"""Labelling projects. Every image and label here is generated."""

import json
import shutil
import subprocess
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from datasets import with_caches
from environments import inside
from harness import ROOT, require, wait_until
from pictures import png

pytestmark = pytest.mark.slow(on="kubernetes")

PETS = "/label-projects/pets"
BOX = {"class": "cat", "box": [4, 2.5, 10, 8]}
POLYGON = {"class": "dog", "polygon": [[0, 0], [20, 0], [0, 10]]}


def put(user, path, contents):
    user.api("PUT", f"/volumes/home/content?path=photos/{path}", contents)


def make_project(user, count, *flags):
    for number in range(1, count + 1):
        put(user, f"{number}.png", png())
    classes = "--class", "cat", "--class", "dog"
    return user.berth("label", "create", "pets", "--source", "volume:home/photos", *classes, *flags)


def label(user, image, *shapes, project=PETS):
    path = f"{project}/images/{image}"
    body = {"revision": user.api("GET", path).json["revision"], "shapes": shapes}
    user.api("PUT", f"{path}/shapes", body)
    user.api("PUT", f"{path}/state", {"state": "labelled"})


def labels_of(user, project="pets"):
    return {each["path"]: each["shapes"] for each in user.json("label", "images", project)}


def test_people_get_different_images_and_cannot_undo_each_others_work(site):
    ann, bob, eve = (site.add_user(name) for name in ("ann", "bob", "eve"))
    put(ann, "broken.jpg", b"<html>")
    assert "broken.jpg is no JPEG" in make_project(ann, 3).stderr
    assert bob.json("label", "ls") == []
    bob.api("GET", f"{PETS}/images/1/content", status=404)
    ann.berth("label", "share", "pets", "--public")
    assert bob.api("GET", f"{PETS}/images/1/content").body == png()

    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda each: each.api("POST", f"{PETS}/next"), (ann, bob, eve)))
    assert sorted(answer.json["id"] for answer in answers) == [1, 2, 3]
    site.admin.api("POST", f"{PETS}/next", status=204)
    his = answers[1].json["id"]
    path, edit = f"{PETS}/images/{his}", {"revision": 0, "shapes": [BOX, POLYGON]}
    assert bob.api("POST", f"{PETS}/next").json["id"] == his
    assert "bob is working on" in ann.api("PUT", f"{path}/shapes", edit, 409).message
    assert bob.api("PUT", f"{path}/shapes", edit).json["shapes"] == [BOX, POLYGON]
    assert "has changed" in bob.api("PUT", f"{path}/shapes", edit, 409).message
    for wrong in ({"class": "cow"}, {"class": "cat", "box": [50, 0, 1, 1]}, {**BOX, "x": 1}, 7):
        bob.api("PUT", f"{path}/shapes", {"revision": 1, "shapes": [wrong]}, 400)

    bob.api("PUT", f"{path}/state", {"state": "labelled", "revision": 1})
    bob.api("PUT", f"{path}/state", {"state": "approved"}, 403)
    assert ann.api("POST", f"{PETS}/next", {"review": True}).json["id"] == his
    ann.berth("label", "mark", "pets", his, "--state", "rejected", "-m", "the tail")
    assert bob.api("POST", f"{PETS}/next").json["note"] == "the tail"
    label(bob, his, BOX)
    ann.berth("label", "mark", "pets", his, "--state", "approved")
    bob.api("PUT", f"{path}/state", {"state": "todo"}, 403)

    assert "has labels" in ann.berth("label", "set", "pets", "--remove-class", "cat", code=1).stderr
    ann.berth("label", "set", "pets", "--rename-class", "cat=猫", "--remove-class", "dog")
    shown = ann.api("GET", PETS).json
    assert shown["classes"] == [{"name": "猫", "labels": 1}]
    assert (shown["counts"]["todo"], shown["counts"]["approved"]) == (2, 1)
    work = [(each["user"], each["labelled"], each["reviewed"]) for each in shown["people"]]
    assert work == [("ann", 0, 1), ("bob", 1, 0)]
    filters = "--class", "猫", "--labeller", "bob", "--state", "approved", "--search", ".PNG"
    assert [each["id"] for each in eve.json("label", "images", "pets", *filters)] == [his]
    added = ann.berth("label", "set", "pets", "--add-class", "tench, Tinca", "--add-class", "eel")
    assert "is one class; for several, repeat --add-class" in added.stderr
    assert ann.site.admin.api("GET", "/volumes/home").json["label_projects"] == []
    assert [each["name"] for each in ann.api("GET", PETS).json["classes"]][1:] == [
        "tench, Tinca",
        "eel",
    ]
    assert "--force" in ann.berth("label", "rm", "pets", code=1).stderr
    ann.berth("label", "rm", "pets", "--force")


def test_each_export_is_a_version_that_a_job_mounts_and_that_imports_again(site, tmp_path):
    ann = with_caches(site).add_user("ann")
    make_project(ann, 3)
    assert "no image is labelled" in ann.berth("label", "export", "pets", code=1).stderr
    label(ann, 1, BOX, POLYGON)
    assert ann.berth("label", "export", "pets").stdout == "pets-coco@1\n"
    label(ann, 2)
    assert ann.berth("label", "export", "pets").stdout == "pets-coco@2\n"
    mounts = "--dataset", "pets-coco@1:/old", "--dataset", "pets-coco:/new"
    listed = ann.run("echo /old/images/* /new/images/*; cat /new/annotations/train.json", *mounts)
    names, text = listed.split("\n", 1)
    assert names == "/old/images/1.png /new/images/1.png /new/images/2.png"
    assert [each["area"] for each in json.loads(text)["annotations"]] == [80, 100]

    # A project over that dataset, which gets the same labels from YOLO's files.
    yolo = ann.berth("label", "export", "pets", "--format", "yolo").stdout.split("@")[0]
    ann.berth("dataset", "download", yolo, tmp_path / "yolo")
    ann.berth("label", "create", "again", "--source", "dataset:pets-coco/images")
    assert ann.api("GET", "/label-projects/again/images/2/content").body == png()
    (tmp_path / "yolo/labels/train/2.txt").write_text("0 9 9 9 9")
    assert (
        "2.txt: line 1" in ann.berth("label", "import", "again", tmp_path / "yolo", code=1).stderr
    )
    assert labels_of(ann, "again") == {"1.png": [], "2.png": []}
    (tmp_path / "yolo/labels/train/2.txt").write_text("")
    assert ann.json("label", "import", "again", tmp_path / "yolo")["labels"] == 2
    assert labels_of(ann, "again") == {"1.png": [BOX, POLYGON], "2.png": []}
    taken = ann.berth("label", "export", "again", "--dataset", "pets-coco", code=1)
    assert "is not your export of this project" in taken.stderr


@pytest.mark.slow
def test_imports_keep_what_people_have_done_and_say_what_they_left(site, tmp_path):
    ann, bob = site.add_user("ann"), site.add_user("bob")
    make_project(ann, 3)
    ann.berth("label", "share", "pets", "--user", "bob")
    label(ann, 1, BOX)
    bob.api("PUT", f"{PETS}/images/2/hold")
    sides = "<xmin>1</xmin><ymin>1</ymin><xmax>5</xmax><ymax>5</ymax>"
    xml = f"<annotation><object><name>cow</name><bndbox>{sides}</bndbox></object></annotation>"
    with zipfile.ZipFile(tmp_path / "voc.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("__MACOSX/Annotations/._1.xml", b"\0\5")
        for number in range(1, 5):
            archive.writestr(f"Annotations/{number}.xml", xml)
    bob.berth("label", "import", "pets", tmp_path / "voc.zip", code=1)
    done = ann.json("label", "import", "pets", tmp_path / "voc.zip", "--state", "todo")
    assert (done["images"], len(done["remarks"])) == (1, 3)
    cow = [{"class": "cow", "box": [0, 0, 5, 5]}]
    assert labels_of(ann) == {"1.png": [BOX], "2.png": [], "3.png": cow}
    assert ann.json("label", "import", "pets", tmp_path / "voc.zip", "--replace")["images"] == 2

    for name, contents, why in (
        ("cut.zip", (tmp_path / "voc.zip").read_bytes()[:200], "not a whole zip"),
        ("empty.json", b"", "line 1"),
        ("other.csv", b"image,class\n9.png,cat\n", "none of these images"),
    ):
        assert why in ann.api("POST", f"{PETS}/imports?name={name}", contents, 400).message


@pytest.mark.slow
def test_labels_outlast_their_files_their_owner_and_the_server(site):
    admin, ann, bob = site.admin, site.add_user("ann"), site.add_user("bob")
    make_project(ann, 3)
    for image in (1, 2, 3):
        label(ann, image, BOX)
    put(ann, "2.png", png(20, 40))
    put(ann, "sub/0.png", png())
    assert "2.png has another size" in ann.berth("label", "export", "pets", code=1).stderr
    assert ann.json("volume", "files", "home:label-exports/pets-coco") == []
    ann.berth("volume", "delete", "home:photos/1.png")
    ann.berth("label", "refresh", "pets")
    found = [(each["missing"], each["state"]) for each in ann.json("label", "images", "pets")]
    assert found == [(True, "labelled"), (False, "rejected"), (False, "labelled"), (False, "todo")]

    put(ann, "1.png", png())
    admin.berth("user", "set", "ann", "--disable")
    assert admin.json("user", "handover", "ann", "bob")["label_projects"] == ["pets"]
    bob.berth("label", "refresh", "pets")
    assert labels_of(bob)["1.png"] == [BOX]
    bob.berth("label", "export", "pets", "--format", "voc", "--detach")
    site.kill()
    site.start()
    wait_until(lambda: bob.api("GET", PETS).json["tasks"][0]["state"] != "running")
    export = bob.api("GET", PETS).json["tasks"][0]
    assert (export["problem"], export["version"], export["images"]) == (None, 1, 2)


@pytest.mark.slow
def test_removing_a_volume_warns_of_its_project(site):
    ann = site.add_user("ann")
    for volume in ("pics", "pic"):
        ann.berth("volume", "create", volume)
    ann.api("PUT", "/volumes/pics/content?path=a/1.png", png())
    ann.berth("label", "create", "pets", "--source", "volume:pics/a")
    assert "project" not in ann.berth("volume", "rm", "pic").stderr
    assert "the labelling project pets" in ann.berth("volume", "rm", "pics", code=1).stderr
    assert "pets has lost its images" in ann.berth("volume", "rm", "pics", "--force").stderr


@pytest.mark.slow
def test_a_dataset_must_be_downloadable_to_be_labelled(site):
    ann, bob = site.add_user("ann"), site.add_user("bob")
    put(ann, "1.png", png())
    ann.berth("dataset", "create", "raw", "--source", "volume:home/photos")
    ann.berth("dataset", "share", "raw", "--user", "bob")
    create = "label", "create", "pets", "--source"
    for source, why in (
        ("dataset:raw", "may not download"),
        ("/etc", "give volume:NAME"),
        ("volume:home/../x", '".."'),
        ("volume:home/none", "No such file"),
    ):
        assert why in bob.berth(*create, source, code=1).stderr
    ann.berth("dataset", "share", "raw", "--user", "bob", "--access", "download")
    bob.berth(*create, "dataset:raw@1")
    ann.berth("dataset", "share", "raw", "--user", "bob", "--access", "none")
    bob.api("GET", f"{PETS}/images/1/content", status=403)


@pytest.mark.slow
def test_another_tools_labels_come_from_inside_its_environment(site):
    ann = site.add_user("ann")
    make_project(ann, 1)
    ann.berth("env", "create", "tool")
    inside(ann, "tool", "printf 'image,class\\n1.png,cat' >l.csv; berth label import pets l.csv")
    assert labels_of(ann) == {"1.png": [{"class": "cat"}]}


# A red block on grey, saved with each of EXIF's orientations, and its box in the stored pixels.
PHOTOGRAPHS = """
import pathlib
from PIL import Image
image = Image.new("RGB", (96, 64), "grey")
image.paste("red", (16, 8, 48, 24))
pathlib.Path("classes.txt").write_text("block")
kinds = [("jpg", turn) for turn in range(1, 9)] + [("png", 6), ("webp", 1), ("bmp", 1)]
for ending, turn in kinds:
    exif = Image.Exif()
    exif[0x0112] = turn
    image.save(f"{ending}{turn}.{ending}", exif=exif, quality=95)
    pathlib.Path(f"{ending}{turn}.txt").write_text(f"0 {32 / 96} 0.25 {32 / 96} 0.25")
"""

CHECK = """
import numpy
from PIL import Image, ImageOps
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
seen = 0
for part in ("train", "val"):
    coco = COCO(f"/data/annotations/{part}.json")
    for each in coco.loadAnns(coco.getAnnIds()):
        name = coco.imgs[each["image_id"]]["file_name"]
        shown = numpy.asarray(ImageOps.exif_transpose(Image.open(f"/data/images/{name}")), int)
        red = shown[..., 0] - shown[..., 1] > 128
        assert (coco.annToMask(each) == red).all() and red.sum() == each["area"], name
        seen += 1
    for kind in ("bbox", "segm"):
        guesses = [
            {**each, "score": 1, "segmentation": coco.annToRLE(each)} for each in coco.anns.values()
        ]
        evaluation = COCOeval(coco, coco.loadRes(guesses), kind)
        evaluation.evaluate(), evaluation.accumulate(), evaluation.summarize()
        assert evaluation.stats[0] > 0.999
print(seen, "masks match")
"""


@pytest.mark.slow
def test_pycocotools_finds_each_object_where_pillow_shows_it(make_site, tmp_path):
    require(shutil.which("micromamba"), "micromamba")
    command = [ROOT / "scripts/install-frameworks", "tutorial"]
    prefix = subprocess.check_output(command, text=True).strip()
    ann = with_caches(make_site(config={"shares": [prefix]})).add_user("ann")
    (folder := tmp_path / "photos").mkdir()
    subprocess.run([f"{prefix}/bin/python", "-c", PHOTOGRAPHS], cwd=folder, check=True)
    ann.berth("volume", "upload", folder, "home:")
    ann.berth("label", "create", "blocks", "--source", "volume:home/photos")
    ann.berth("label", "import", "blocks", folder, "--unrotated")
    ann.berth("label", "export", "blocks", "--validation", 40)
    flags = "--dataset", "blocks-coco:/data"
    checked = ann.berth("run", *flags, "--", f"{prefix}/bin/python", "-c", CHECK)
    assert checked.stdout.endswith("11 masks match\n")
