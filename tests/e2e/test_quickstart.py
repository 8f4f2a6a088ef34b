"""The README's first command."""

import json
import re
import subprocess
from pathlib import Path

from apps import follow, tools_folder
from harness import ROOT, base_environment, require


def test_quickstart_trains_the_example_and_what_it_says_to_do_next_works(tmp_path):
    has_torch = subprocess.run(["/usr/bin/python3", "-c", "import torch"]).returncode == 0
    require(has_torch, "Debian's python3-torch")
    environment = {
        **base_environment(),
        "HOME": str(tmp_path),
        "XDG_CACHE_HOME": str(Path(tools_folder()).parents[1]),
        "BERTH_QUICKSTART_STATE": str(tmp_path / "state"),
        "BERTH_QUICKSTART_LISTEN": "127.0.0.1:0",
    }

    def shell(script):
        ended = subprocess.run(
            ["bash", "-ec", script], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert ended.returncode == 0, ended.stdout + ended.stderr
        return ended.stdout

    settings = ROOT / "build/quickstart.env"
    kept = settings.read_bytes() if settings.exists() else None
    try:
        said = shell(f"'{ROOT}/scripts/quickstart'")
        assert float(re.search(r"test accuracy: ([\d.]+)%", said)[1]) > 80
        reach, fetch, develop = re.findall(r"(?:Reach it|the model|a notebook): +(.*)", said)
        assert "succeeded" in shell(f"{reach}; berth ls; {fetch}")
        assert (tmp_path / "model.pt").stat().st_size > 100_000
        opened = shell(f"{reach}; {develop} --json")
        try:
            notebook = follow(json.loads(opened[opened.index("{") :]))
            assert b"JupyterLab" in notebook.fetch("/lab").body
        finally:
            shell(f"{reach}; berth env stop dev")
    finally:
        shell(f"'{ROOT}/scripts/quickstart' stop")
        settings.write_bytes(kept) if kept else settings.unlink(missing_ok=True)
    assert "stopping" in (tmp_path / "state/berthd.log").read_text()
