"""The README and the pages of docs/, taken apart; and which of their examples cannot run here."""

import functools
import re
import shlex
from dataclasses import dataclass

import yaml
from harness import ROOT

PAGES = {path.name: path for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)
HEADING = re.compile(r"^#+ (.*)", re.M)
WHOLE_PAGE = ""

# By page, and then by a heading or by the beginning of a statement. Every other example is run.
CANNOT_RUN = {
    "README.md": {"scripts/": "test_quickstart.py runs the first, and the second runs this test"},
    "administration.md": {"Install": "it changes the machine; see test_packaging.py"},
    "apps.md": {"sudo berth-tools": "it downloads; the tests' own tools folder is made by it"},
    "benchmarks.md": {WHOLE_PAGE: "each takes the whole machine for minutes"},
    "checks.md": {"berth-check": "it needs a card and a second machine; see test_checks.py"},
    "development.md": {WHOLE_PAGE: "they start testbeds and guests of their own"},
    "distributed.md": {
        "horovodrun": "Horovod is not installed",
        "deepspeed": "DeepSpeed is not installed",
    },
    "gpu-sharing.md": {
        "MIG": "it needs a card in MIG mode; see test_gpus.py",
        "tests/gpu/": "it needs a card",
    },
    "images.md": {"docker ": "it needs Docker's daemon; test_registry.py does so with skopeo"},
    "jobs.md": {"meson ": "it installs on the machine"},
    "k3s.md": {WHOLE_PAGE: "it needs GPU servers and k3s; test_offline.py has steps 1, 6 and 7"},
    "kubernetes.md": {WHOLE_PAGE: "it needs a cluster; see test_chart.py"},
    "offline.md": {WHOLE_PAGE: "it downloads, and changes the machine"},
    "scheduling.md": {"Clusters": "it needs two Kubernetes clusters"},
    "services.md": {
        "berth service create chat": "it needs vLLM and a card",
        "sudo berth-tools": "it downloads; the tests' own tools folder is made by it",
    },
    "tutorial.md": {WHOLE_PAGE: "test_tutorial.py runs it, with a browser"},
    "upgrading.md": {WHOLE_PAGE: "it changes the machine; tests/testbed/upgrade follows it"},
}


@functools.cache
def keys_in(source):
    """Those of the tables of `Field`s in a file of src/."""
    pattern = r'^\s*\{"(\w+)", (?:field_|read_|borrow)'
    return set(re.findall(pattern, (ROOT / "src" / source).read_text(), re.M))


@dataclass
class Block:
    page: str
    heading: str
    language: str
    text: str

    @property
    def kind(self):
        """The language; but for YAML what the file is for, which its keys tell."""
        if self.language != "yaml":
            return "sbatch" if "\n#SBATCH" in self.text else self.language
        keys = {
            key for node in yaml.compose_all(self.text.split("\n---")[0]) for key in names(node)
        }
        if keys <= keys_in("server/site/config.c"):
            return "configuration"
        marks = {
            "config": "chart",
            "scrape_configs": "prometheus",
            "sources": "dataset",
            "concurrency": "sweep",
            "parameters": "template",
        }
        return next((kind for key, kind in marks.items() if key in keys), "job")

    @property
    def statements(self):
        """What a person would type, one at a time. In a transcript that follows a `$`."""
        if self.kind != "sh":
            return re.findall(r"^\$ (.*)", self.text, re.M) if self.kind == "" else []
        return re.findall(r"^[^#\n](?:[\\|]\n|.)*", self.text, re.M)

    def excuses(self, statement=""):
        """The entries of CANNOT_RUN that apply."""
        entries = CANNOT_RUN.get(self.page, {})
        return {each for each in entries if each == self.heading or statement.startswith(each)}


def names(mapping):
    return [key.value for key, _ in mapping.value]


def prose(page):
    return FENCED.sub("", PAGES[page].read_text())


def blocks(page):
    text = PAGES[page].read_text()
    return [
        Block(page, HEADING.findall(FENCED.sub("", text[: found.start()]))[-1], *found.groups())
        for found in FENCED.finditer(text)
    ]


def all_blocks():
    return [block for page in PAGES for block in blocks(page)]


@functools.cache
def anchors(page):
    """As GitHub makes them."""
    headings = HEADING.findall(prose(page))
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def simple_commands(statement):
    """The words of each command in it, without sudo and redirections."""
    lexer = shlex.shlex(statement.replace("\\\n", " "), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    commands = [[]]
    for word in lexer:
        if re.fullmatch(r"[();<>|&]+", word):
            commands.append([])
        elif commands[-1] or word != "sudo":
            commands[-1].append(word)
    return [words for words in commands if words]
