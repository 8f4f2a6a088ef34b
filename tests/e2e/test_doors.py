"""Every route, called as nobody, as another tenant, as the owner and as an administrator.

The routes and their permissions come from the OpenAPI document, which a unit test holds to the
server's own table. So a new route is tried here without being named."""

import api_schema
import pytest
from furniture import IMAGE, MARK, SNAPSHOT, furnish, path_to, start
from harness import User

pytestmark = pytest.mark.local_only("the same on both engines")

# A route may look at its input before its caller, so each gets input that it would take.
BODIES = {
    "PUT /jobs/{id}/shares/{name}": {"access": "view"},
    "PATCH /jobs/{id}/checkpoints/{name}": {"pinned": False},
    "PUT /jobs/{id}/files": SNAPSHOT,
    "POST /environments/{name}/restore": {"snapshot": "first"},
    "POST /environments/{name}/save": {"image": "saved"},
    "POST /snapshots": SNAPSHOT,
    "PUT /images/{name}": IMAGE,
    "PUT /volumes/{name}/content": b"new",
    "POST /models/{name}/versions": {"volume": "home"},
    "PATCH /jobs/{id}": {"time": "1h"},
    "PUT /datasets/{name}/shares": {"user": "bob", "access": "use"},
    "PUT /models/{name}/shares": {"user": "bob", "access": "use"},
    "PUT /services/{name}/shares": {"user": "bob"},
    "PATCH /volumes/{name}/shares": {"user": "bob", "access": "read"},
    "POST /models/{name}/upload": SNAPSHOT,
    "POST /datasets/{name}/decline": {"user": "bob"},
    "PUT /secrets/{name}": {"value": "new"},
    "PUT /templates/{name}/shares": {"user": "bob", "access": "use"},
    "POST /templates/{name}/versions": {"command": "true"},
    "PUT /label-projects/{name}/shares": {"user": "bob", "access": "label"},
    "PUT /label-projects/{name}/images/{id}/shapes": {"revision": 1, "shapes": []},
    "PUT /label-projects/{name}/images/{id}/state": {"state": "skipped"},
}
QUERIES = {
    "/jobs/{id}/log/matches": "text=a",
    "/comparison": "jobs=1,2",
    **{f"/volumes/{{name}}/{end}": "path=note" for end in ("content", "checksum")},
    **{f"/volumes/{{name}}/{end}": "path=note&to=other" for end in ("links", "move", "unpack")},
    "/volumes/{name}/pack": "path=note&to=other.tar",
    "/volumes/{name}/folders": "path=folder",
    "/volumes/{name}/upload": "path=note&size=1",
}

# What the site has in common, which any user may read.
COMMON = (
    *("/groups/", "/pools/", "/sizes/", "/windows/", "/image-presets/", "/alert-rules/"),
    *("/nodes/", "/users/"),
)
# Anybody may ask for a dataset, and each user has secrets of their own by the same names.
OPEN = {
    *("GET /datasets/{name}", "PUT /datasets/{name}/request"),
    *("PUT /secrets/{name}", "DELETE /secrets/{name}"),
}


class Door:
    def __init__(self, method, template, operation, things):
        self.method, self.template, self.name = method, template, f"{method} {template}"
        self.permission = operation["x-permission"]
        self.path = f"{path_to(template, things)}?{QUERIES.get(template, '')}"
        self.names_a_thing = "{" in template

    def knock(self, user):
        return user.api(self.method, self.path, BODIES.get(self.name), status=any)

    def turn(self):
        """Reading comes first, and a thing's parts are removed before it is."""
        kind = ("GET", "PUT", "PATCH", "POST", "DELETE").index(self.method)
        return self.name == "POST /logout", kind, -len(self.template)


@pytest.fixture
def house(make_site):
    ada = start(make_site(start=False)).add_user("ada")
    things = furnish(ada)
    doors = [Door(*each, things) for each in api_schema.operations()]
    return ada, sorted(doors, key=Door.turn)


def try_all(user, doors, is_right):
    answers = ((door, door.knock(user)) for door in doors)
    wrong = [
        f"{door.name}: {answer.status} {answer.body[:200]}"
        for door, answer in answers
        if answer.status == 500 or not is_right(door, answer)
    ]
    assert not wrong, "\n".join([f"as {user.name}:", *wrong])


def is_right_for_nobody(door, answer):
    return MARK.encode() not in answer.body if door.permission == "anyone" else answer.status == 401


def is_right_for_a_stranger(door, answer):
    if door.permission in ("agent", "administrator"):
        return answer.status == (401 if door.permission == "agent" else 403)
    is_common = door.method == "GET" and door.template.startswith(COMMON)
    if door.names_a_thing and not is_common and door.name not in OPEN:
        return answer.status in (403, 404) or b"somebody else has" in answer.body
    return MARK.encode() not in answer.body.lower() or door.template == "/secrets/{name}"


def is_let_in(door, answer):
    if door.permission == "agent":
        return answer.status == 401
    return answer.status not in (401, 403) or door.permission == "anyone"


def is_right_for_the_owner(door, answer):
    """She finds all that she made, but for the stacks of a hang, since she had none."""
    if door.permission == "administrator":
        return answer.status == 403
    is_missing = door.method == "GET" and answer.status == 404 and b"hangs" not in answer.body
    return is_let_in(door, answer) and not is_missing


def test_nobody_and_other_tenants_are_kept_out_and_the_owner_is_let_in(house):
    ada, doors = house
    try_all(User(ada.site, "nobody", None), doors, is_right_for_nobody)
    try_all(ada.site.add_user("bob"), doors, is_right_for_a_stranger)
    try_all(ada, doors, is_right_for_the_owner)


@pytest.mark.slow
def test_an_administrator_is_let_in(house):
    ada, doors = house
    try_all(ada.site.add_user("eve", role="administrator"), doors, is_let_in)
