"""Each page's examples, typed in order at a real server with simulated GPUs. A new example is run
unless manual.py lists it; manual_scenes.py has what the pages take for granted."""

import json
import re
import subprocess

import pytest
from environments import inside
from harness import ROOT
from manual import CANNOT_RUN, PAGES, WHOLE_PAGE, all_blocks, blocks
from manual_reader import Reader
from manual_scenes import SCENES
from testbed import helm_program

pytestmark = [pytest.mark.slow, pytest.mark.local_only("the examples are for one machine")]

# Output and diagrams; and settings, which test_docs.py gives to the server.
PASSIVE = ("", "configuration", "chart")


def has_examples(page):
    to_run = [each for each in blocks(page) if each.statements or each.kind not in PASSIVE]
    return to_run and WHOLE_PAGE not in CANNOT_RUN.get(page, {})


@pytest.mark.parametrize("page", [page for page in PAGES if has_examples(page)])
def test_the_examples_run(make_site, page):
    reader = Reader(make_site)
    with reader.closing:
        SCENES.get(page, Reader.arrive)(reader)
        for block in blocks(page):
            reader.follow(block)
        assert reader.admin.api("GET", "/jobs?state=failed").json["items"] == []
        assert not reader.hooks, "the scene waits for examples that the page no longer has"


def test_the_chart_takes_the_values_and_the_flags():
    def assert_renders(*flags, values=None):
        command = [helm_program(), "template", ROOT / "deploy/helm/berth", *flags]
        assert "kind: StatefulSet" in subprocess.check_output(command, input=values, text=True)

    (values,) = (each.text for each in all_blocks() if each.kind == "chart")
    assert_renders("--values", "-", values=values)
    settings = re.findall(r"--set (\S+)", blocks("kubernetes.md")[0].text)
    assert_renders(*(f"--set={each}" for each in settings))


def test_every_variable_that_a_job_sees_is_documented(site):
    show = "python3 -c 'import json, os; print(json.dumps([*os.environ]))'"
    admin = site.admin
    admin.berth("env", "create", "dev")
    seen = set(json.loads(inside(admin, "dev", show)))
    for framework in ("pytorch", "mpi", "tensorflow"):
        flags = "--gpus=1", "--keep-alive", f"--framework={framework}"
        seen.update(json.loads(admin.run(show, *flags)))
    text = PAGES["variables.md"].read_text() + PAGES["distributed.md"].read_text()
    assert seen - set(re.findall(r"`(\w+)`", text)) == set()
