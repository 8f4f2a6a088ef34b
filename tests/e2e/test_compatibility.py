"""Every release's routes, flags and stored data, as releases.py has recorded them."""

import api_schema
import pytest
import releases
from environments import inside
from furniture import MARK
from harness import User

pytestmark = [
    pytest.mark.local_only("the same on both engines"),
    pytest.mark.parametrize("release", sorted(releases.RELEASES.iterdir()), ids=lambda p: p.name),
]


def describe(schema, place):
    """Yields a line for each value in it, with its type, and for each choice that it has."""
    yield place
    if isinstance(kind := schema.get("type"), list):
        kind = kind[0]
    if kind:
        yield f"{place} is {kind}"
    yield from (f"{place} can be {choice}" for choice in schema.get("enum", []))
    for key, inner in schema.get("properties", {}).items():
        yield from describe(inner, f"{place}.{key}")
    if "items" in schema:
        yield from describe(schema["items"], f"{place}[]")
    for inner in (each for key in ("oneOf", "anyOf", "allOf") for each in schema.get(key, [])):
        yield from describe(inner, place)


def offers_and_demands(document):
    offers, demands = set(), set()
    for path, item in api_schema.strict(document["paths"], document).items():
        for method in item.keys() - {"parameters"}:
            route, operation = f"{method.upper()} {path}", item[method]
            for each in item.get("parameters", []) + operation.get("parameters", []):
                offers.update(describe(each["schema"], f"{route} takes {each['name']}"))
                demands.update([(route, each["name"])] * each.get("required", False))
            for kind, body in operation.get("requestBody", {}).get("content", {}).items():
                offers.update(describe(body.get("schema", {}), f"{route} takes {kind}"))
                demands.update((route, key) for key in body.get("schema", {}).get("required", []))
            for status, answer in operation["responses"].items():
                offers.add(route)
                for kind, body in answer.get("content", {}).items():
                    offers.update(describe(body.get("schema", {}), f"{route} {status} {kind}"))
    return offers, demands


def losses(stored, found, place):
    """Later releases may add keys, and items at the end of a list."""
    if isinstance(stored, dict) and isinstance(found, dict):
        for key in stored:
            yield from losses(stored[key], found.get(key), f"{place}.{key}")
    elif isinstance(stored, list) and isinstance(found, list) and len(found) >= len(stored):
        for number, item in enumerate(stored):
            yield from losses(item, found[number], f"{place}[{number}]")
    elif stored is not None and stored != found:
        yield f"{place} was {stored!r}, and is {found!r}"


def test_no_route_key_or_choice_has_gone_and_nothing_more_is_required(release):
    offered, demanded = offers_and_demands(releases.load(release, "openapi"))
    offers, demands = offers_and_demands(api_schema.DOCUMENT)
    assert offered - offers == set()
    assert {each for each in demands - demanded if each[0] in offered} == set()


def test_no_command_or_flag_has_gone(release):
    assert set((release / "commands.txt").read_text().splitlines()) - releases.commands() == set()


@pytest.mark.sqlite_only
def test_its_state_folder_opens_whole(release, make_site):
    stored = releases.load(release, "answers")
    ada = User(releases.unpack(release, make_site(start=False)), "ada", stored["token"])
    for path, answer in stored["answers"].items():
        assert list(losses(answer, releases.read(ada, path), path)) == []

    ada.api("POST", "/login", {"user": "ada", "password": "correct horse"})
    mounts = "--volume", f"{MARK}:/v", "--dataset", "notes:/d", "--model", MARK
    script = "echo $HUSH $(cat ~/note /v/note /d/note $BERTH_MODEL_DIR/result)"
    assert ada.run(script, "--secret", "HUSH", *mounts) == "hush hush hushhushhush\n"
    ada.berth("env", "start", MARK)
    assert inside(ada, MARK, "cat /installed") == "hush\n"
    ada.berth("checkpoint", "get", "1", MARK, "back")
    assert (ada.cwd / "back/weights").read_text() == "hush\n"
    assert ada.api("GET", f"/images/{MARK}:1/archive").body.count(b"hush") > 0
    assert ada.api("GET", "/usage?since=2000-01").json["total"]["succeeded"] >= 4
    pinned = "SELECT 1 FROM service_revisions JOIN model_versions m ON m.id = model_version_id"
    assert ada.site.sql(pinned) == [["1"]]
