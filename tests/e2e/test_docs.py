"""The manual against the code, with no server. test_docs_examples.py runs its examples."""

import json
import re
import subprocess

import pytest
import releases
import yaml
from harness import BUILD, ROOT, base_environment
from manual import (
    CANNOT_RUN,
    PAGES,
    all_blocks,
    anchors,
    keys_in,
    prose,
    simple_commands,
)

BLOCKS = all_blocks()
STATEMENTS = [statement for block in BLOCKS for statement in block.statements]
COMMANDS = [words for statement in STATEMENTS for words in simple_commands(statement)]

READERS_OF_FILES = {
    "job": ["run"],
    "template": ["template", "create", "x"],
    "sweep": ["sweep", "create", "x"],
}
PAGES_OF_KEYS = {
    "spec/job_spec.c": "jobs.md",
    "spec/roles.c": "jobs.md",
    "spec/build.c": "images.md",
    "spec/parameters.c": "templates.md",
    "server/site/config.c": "administration.md",
    "server/mail/settings.c": "alerts.md",
    "server/people/settings.c": "people.md",
    "server/checks/settings.c": "checks.md",
    "server/apps/catalog.c": "apps.md",
    "server/diagnosis/rulebook.c": "diagnosis.md",
    "server/services/settings.c": "services.md",
    "engine/kube/options.c": "kubernetes.md",
}


def of_kinds(*kinds):
    chosen = [block for block in BLOCKS if block.kind in kinds]
    return pytest.mark.parametrize("block", chosen, ids=lambda block: block.page)


def call(program, *args, **options):
    options = {"capture_output": True, "text": True, "env": base_environment(), **options}
    return subprocess.run([BUILD / program, *args], **options)


def complaints(calls):
    """What the command line's own parser says of those that it refuses."""
    lines = "".join(json.dumps(words[1:]) + "\n" for words in calls)
    said = call("tests/tools/read-commands", input=lines, check=True).stdout.splitlines()
    return {" ".join(words): why for words, why in zip(calls, said, strict=True) if why}


def words_in_code(page):
    return set(re.findall(r"\w+", " ".join(re.findall(r"`+([^`]+)`+", PAGES[page].read_text()))))


def test_every_link_leads_somewhere():
    broken = []
    for page, path in PAGES.items():
        for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
            name, _, anchor = link.partition("#")
            target = path.parent / name if name else path
            if not target.exists() or (anchor and anchor not in anchors(target.name)):
                broken.append((page, link))
    assert broken == []


def test_the_readme_lists_every_page():
    listed = re.findall(r"\(docs/([\w-]+\.md)", prose("README.md").split("## Documentation")[1])
    assert PAGES.keys() - set(listed) == {"README.md"}


def test_every_call_of_berth_in_an_example_is_understood():
    assert complaints([words for words in COMMANDS if words[0] == "berth"]) == {}
    assert [each for each in BLOCKS if each.kind == "" and each.text.startswith("berth ")] == []


def test_every_command_and_flag_that_the_text_names_exists():
    mentions = [span for page in PAGES for span in re.findall(r"`(berth [^`]+)`", prose(page))]
    # These stand for any command, or are the first lines of stored formats.
    said = complaints([each.split() for each in mentions if not re.search("COMMAND| 1$", each)])
    assert {words: why for words, why in said.items() if why.startswith("unknown")} == {}


def test_the_shell_examples_are_well_formed_and_name_what_exists():
    script = "".join(block.text for block in BLOCKS if block.language == "sh")
    subprocess.run(["bash", "-n"], input=script, text=True, check=True)
    paths = re.findall(r"(?<![\w/])(?:bench|deploy|examples|scripts|tests)/[\w/.{-]+", script)
    assert [path for path in paths if "{" not in path and not (ROOT / path).exists()] == []
    flags = {word for words in COMMANDS if words[0] == "berthd" for word in words if "--" in word}
    assert {f"berthd {flag}" for flag in flags} <= releases.commands()


def test_what_is_listed_as_unable_to_run_is_still_in_the_manual():
    used = {
        (block.page, excuse)
        for block in BLOCKS
        for statement in block.statements
        for excuse in block.excuses(statement)
    }
    assert {(page, entry) for page, entries in CANNOT_RUN.items() for entry in entries} == used


@of_kinds(*READERS_OF_FILES)
def test_a_job_file_is_read_before_the_server_is_missed(block, tmp_path):
    def complaint(text):
        words = [*READERS_OF_FILES[block.kind], "-f", "-"]
        return call("berth", *words, input=text, cwd=tmp_path, env=environment).stderr

    environment = {**base_environment(), "HOME": str(tmp_path)}
    assert "berth login" in complaint(block.text)
    assert "gpsu" in complaint(block.text + "gpsu: 1\n")


@of_kinds("configuration", "chart")
def test_a_configuration_is_accepted(block, tmp_path):
    """Told to restore what is not there, berthd reads its settings and calls nobody."""
    settings = yaml.safe_load(block.text.replace("/etc/berth/", f"{tmp_path}/"))
    for name in re.findall(r"/etc/berth/([\w.-]+)", block.text):
        (tmp_path / name).write_text("made up\n")
    settings = {**settings.get("config", settings), "shares": []}
    (tmp_path / "berthd.yaml").write_text(json.dumps(settings))
    engine = "kubernetes" if settings.keys() & {"clusters", "accelerators"} else "local"
    flags = ["--state", "state", "--config", "berthd.yaml", "--engine", engine]
    ended = call("berthd", *flags, "--restore", "nothing.tar", cwd=tmp_path)
    assert ended.returncode == 1 and "nothing.tar" in ended.stderr, ended.stderr
    items = settings.get("clusters", []) + settings.get("accelerators", [])
    assert {key for item in items for key in item} <= keys_in("engine/kube/options.c")


@pytest.mark.parametrize(("source", "page"), PAGES_OF_KEYS.items())
def test_every_key_is_documented(source, page):
    keys = keys_in(source)
    assert keys and keys - words_in_code(page) == set()


def test_every_variable_of_berths_own_is_documented():
    pattern = '"BERTHD?_[A-Z_]+"'
    found = subprocess.check_output(["grep", "-rhoE", pattern, ROOT / "src"], text=True)
    assert set(found.replace('"', "").split()) - words_in_code("variables.md") == set()


def test_the_list_of_commands_is_the_real_one():
    real = {line for line in releases.commands() if line.startswith("berth ") and " -" not in line}
    listed = set()
    for commands, verbs in re.findall(
        r"^\| (`(?!berth`)[^|]+)\|([^|]*)\|", prose("commands.md"), re.M
    ):
        for command in re.findall("`(.+?)`", commands):
            listed |= {f"berth {command} {verb}" for verb in re.findall("`(.+?)`", verbs)}
            listed.add(f"berth {command}")

    def leaves(names):
        return names - {name.rsplit(" ", 1)[0] for name in names}

    assert leaves(listed) == leaves(real)
