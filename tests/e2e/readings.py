"""For tests of monitoring: a site that samples quickly, and cards whose sensors a test sets."""

from harness import BUILD, wait_until

QUICK = {"sample_seconds": 0.1}
MIB = 1 << 20


class StandInCards:
    """Give `env` to a local site. tests/gpu/stand-in/readings.c lists the settings."""

    def __init__(self, folder, count):
        self.file, self.settings = folder / "readings", [{} for _ in range(count)]
        self.ids = [f"GPU-00000000-0000-0000-0000-{index:012}" for index in range(count)]
        self.env = {
            "LD_LIBRARY_PATH": str(BUILD / "tests/gpu/stand-in"),
            "STAND_IN_GPUS": str(count),
            "STAND_IN_READINGS": str(self.file),
        }

    def set(self, card, **settings):
        """`card` is an index or an id. The settings replace all that it had."""
        self.settings[card if isinstance(card, int) else self.ids.index(card)] = settings
        lines = [
            " ".join([str(index), *(f"{key}={value}" for key, value in each.items())]) + "\n"
            for index, each in enumerate(self.settings)
        ]
        draft = self.file.with_suffix(".new")
        draft.write_text("".join(lines))
        draft.rename(self.file)


def series(user, path):
    """The values by metric, or for a card by (metric, id)."""
    answer = user.api("GET", path).json
    assert len({len(each["values"]) for each in answer["series"]}) <= 1
    return {
        (each["metric"], each["gpu"]) if each["gpu"] else each["metric"]: each["values"]
        for each in answer["series"]
    }


def known(values):
    return [value for value in values if value is not None]


def await_series(user, path, key, condition=lambda _: True):
    """Returns all the series once a value of that one meets the condition."""

    def look():
        found = series(user, path)
        return any(map(condition, known(found.get(key, [])))) and found

    return wait_until(look, f"{key} in {path}", pause=0.05)


def await_node(user, condition):
    """The site's one node on the map."""

    def look():
        (node,) = user.api("GET", "/map").json["nodes"]
        return condition(node) and node

    return wait_until(look, "the map", pause=0.05)


def await_card(user, card, condition):
    def find(node):
        return next(each for each in node["gpus"] if card in (each["id"], each["index"]))

    return find(await_node(user, lambda node: condition(find(node))))
