"""That a sound card passes its burn: whole, as a slice, and beside a job that is using it."""

import re
from typing import Any

from rig.checks import check, expect
from rig.site import Failure, Site


def burns_of(report: dict[str, Any]) -> str:
    burns = [result for result in report["results"] if result["check"] == "burn"]
    lines = "; ".join(result["text"] for result in report["results"])
    expect(burns and all(result["outcome"] == "passed" for result in burns), lines or "no burn")
    return lines


@check
def burn(site: Site) -> str:
    """Twice, since a rate that wanders would have sound cards taken for slow."""
    (node,) = site.json("node", "ls")
    reports = [site.json("node", "check", node["name"]) for _ in range(2)]
    lines = [burns_of(report) for report in reports]
    slower, faster = sorted(report["results"][0]["rate"] for report in reports)
    expect(slower > 0.85 * faster, f"one card reached {slower:.3g} and then {faster:.3g}")
    return lines[-1]


@check
def preflight(site: Site) -> str:
    lines = []
    for share in "1", "0.25":
        job = site.train("--gpus", share, "--preflight")
        job.hear("ready")
        beside = burns_of(site.json("check", job.number))
        job.finish()
        history = site.berth("show", job.number)
        if not (before := re.search("preflight: burn of card .*: (passed at .*)", history)):
            raise Failure(history)
        lines.append(f"--gpus {share}: before, {before[1]}; beside it, {beside.split(': ')[-1]}")
    expect(not site.json("node", "ls")[0]["quarantines"], "a sound card is in quarantine")
    return ". ".join(lines)
