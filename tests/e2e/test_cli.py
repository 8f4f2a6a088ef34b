"""The command line: what goes to stdout, what to stderr, and the exit code."""

import json
import re
import signal
import subprocess
import unicodedata

import pytest
from harness import BUILD, require_programs
from terminal import Terminal

pytestmark = pytest.mark.slow(on="kubernetes")

UNTIL_TOLD = "echo ready; until [ -e go ]; do sleep 0.02; done"


def offline(tmp_path, *args):
    environment = {"HOME": str(tmp_path)}
    return subprocess.run(
        [BUILD / "berth", *args], env=environment, cwd=tmp_path, capture_output=True, text=True
    )


@pytest.mark.parametrize(
    "args, message",
    [
        ([], "Usage: berth COMMAND"),
        (["user"], "Usage: berth user COMMAND"),
        (["lgos", "1"], 'did you mean "berth logs"'),
        (["run", "--gpu", "1"], "did you mean --gpus"),
        (["run"], "nothing to run"),
        (["run", "--memory", "8X", "true"], '--memory: "8X" is not a size'),
        (["run", "--env", "NOT_SET", "true"], "NOT_SET is not set here"),
        (["ls", "--state", "running,faild"], "did you mean failed"),
        (["stop", "--grace", "10", "1"], "--grace: "),
        (["cp", "a", "b"], "JOB:PATH"),
        (["user", "set", "ada"], "nothing to change"),
        (["secret", "create", "A=hunter2"], "give only the name"),
    ],
)
def test_wrong_usage_is_explained_without_a_server_and_exits_2(tmp_path, args, message):
    result = offline(tmp_path, *args)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr and "hunter2" not in result.stderr


def test_help_has_examples_and_goes_to_stdout(tmp_path):
    result = offline(tmp_path, "user", "create", "--help")
    assert result.returncode == 0 and "Examples:" in result.stdout
    assert offline(tmp_path, "help", "user", "create").stdout == result.stdout
    assert re.fullmatch(r"berth \d+\.\d+\.\d+\n", offline(tmp_path, "--version").stdout)


def test_doctor_says_what_to_do_with_no_server_configured(tmp_path):
    result = offline(tmp_path, "doctor")
    assert result.returncode == 1 and "berth login" in result.stdout


def test_doctor_finds_the_first_step_that_fails(admin):
    def errors(**env):
        checks = json.loads(admin.berth("doctor", "--json", env=env, code=1).stdout)
        return [check["name"] for check in checks if check["status"] == "error"]

    assert len(admin.json("doctor")) > 5
    assert errors(BERTH_TOKEN="wrong") == ["token"]
    assert errors(BERTH_URL=admin.site.url.replace("http:", "https:")) == ["certificate"]
    admin.site.stop()
    assert errors() == ["connection"]


def test_run_passes_output_byte_for_byte_and_exits_with_the_jobs_code(admin):
    script = r"printf '10%%\r100%%\n\0\377'; printf end >&2; exit 7"
    result = admin.berth("run", "--", "sh", "-c", script, code=7, text=False)
    assert result.stdout == b"10%\r100%\n\0\377end"
    assert b"exited with code 7" in result.stderr and b"pending" not in result.stderr


def test_detach_prints_only_the_id_and_wait_gives_the_first_bad_code(admin):
    ids = [admin.run(f"exit {code}", "--detach") for code in (0, 5, 6)]
    assert ids == ["1\n", "2\n", "3\n"]
    admin.berth("wait", 1)
    jobs = json.loads(admin.berth("wait", "--json", 1, 2, 3, code=5).stdout)
    assert [job["exit_code"] for job in jobs] == [0, 5, 6]


@pytest.mark.local_only("single-user mode")
def test_simulated_capacity_and_single_user_mode_are_labelled(make_site):
    admin = make_site(containers=False).admin
    said = admin.berth("run", "true").stderr
    for text in (said, admin.berth("ls").stdout, admin.berth("show", 1).stdout):
        assert "simulated" in text and "single-user" in text


def test_flags_win_over_the_file_and_variables_come_from_the_caller(admin):
    file = "name: from-file\nenv: {A: file, B: file}\ncommand: echo $A $B $C\n"
    flags = ["-f", "-", "--env", "B=flag", "--env", "C", "--name", "né"]
    assert admin.berth("run", *flags, input=file, env={"C": "mine"}).stdout == "file flag mine\n"
    assert admin.json("show", "né")["id"] == 1


@pytest.mark.parametrize(
    "line, flags, message",
    [
        ("memroy: 1G", [], 'job.yaml: line 2: memroy: unknown key; did you mean "memory"?'),
        ("gpus: 99", [], "berth: job.yaml: line 2: gpus: "),
        ("gpus: 1", ["--gpus", "99"], "berth: --gpus: "),
    ],
)
def test_a_refusal_names_the_line_or_the_flag(admin, line, flags, message):
    (admin.cwd / "job.yaml").write_text(f"command: 'true'\n{line}\n")
    assert message in admin.berth("run", "-f", "job.yaml", *flags, code=1).stderr
    assert admin.json("ls") == []


def test_run_says_why_it_waits_and_exits_1_if_stopped_before_it_starts(admin):
    admin.wait(admin.submit("sleep 600", gpus=8), "running")
    with Terminal(admin, "run", "--gpus", 1, "true") as terminal:
        terminal.expect("Job 2 is pending: ").expect("GPU")
        admin.berth("stop", 2)
        assert terminal.finish() == 1


def test_run_and_logs_go_through_every_attempt(admin):
    script = "echo try $BERTH_ATTEMPT; echo more; [ $BERTH_ATTEMPT = 3 ]"
    result = admin.berth("run", "--retries", 2, "--", "sh", "-c", script)
    assert result.stdout == "try 1\nmore\ntry 2\nmore\ntry 3\nmore\n"
    assert "attempt 1 ended (exited with code 1)" in result.stderr
    assert admin.berth("logs", 1).stdout == admin.berth("logs", "-f", 1).stdout == result.stdout
    assert admin.berth("logs", "-f", "--attempt", 2, 1).stdout == "try 2\nmore\n"
    assert admin.berth("logs", "--tail", 1, 1).stdout == "more\n"
    assert admin.berth("logs", "-f", "--tail", 1, 1).stdout == "more\n"
    (third,) = admin.json("logs", "--attempt", 3, 1)
    assert (third["attempt"], third["output"]) == (3, "try 3\nmore\n")
    assert "".join(part["text"] for part in third["parts"]) == third["output"]
    found = admin.berth("logs", "--grep", "try 2", 1)
    assert (found.stdout, found.stderr) == ("try 2\n", "Job 1, attempt 2:\n")
    assert "no attempt 4" in admin.berth("logs", "--attempt", 4, 1, code=1).stderr


def test_run_follows_through_a_restart(admin):
    script = "echo $BERTH_ATTEMPT; [ $BERTH_ATTEMPT = 2 ] || sleep 600"
    with admin.popen("run", "--", "sh", "-c", script) as run:
        assert run.stdout.readline() == "1\n"
        admin.berth("restart", 1)
        assert (run.stdout.read(), run.wait()) == ("2\n", 0)


def test_dropped_output_is_marked(make_site):
    admin = make_site(containers=False, config={"log_head": "64K", "log_tail": "64K"}).admin
    admin.wait(job := admin.submit("seq 2000000"))
    result = admin.berth("logs", "-f", job)
    assert result.stdout.startswith("1\n2\n") and result.stdout.endswith("\n2000000\n")
    assert "dropped" in result.stderr


def test_logs_end_quietly_when_nobody_reads(admin):
    admin.wait(job := admin.submit("seq 200000"))
    with admin.popen("logs", job) as logs:
        logs.stdout.close()
        assert (logs.stderr.read(), logs.wait()) == ("", -signal.SIGPIPE)


def test_ctrl_c_stops_following_and_not_the_job(admin):
    with Terminal(admin, "run", "--", "sh", "-c", UNTIL_TOLD) as terminal:
        terminal.expect("ready").type("\x03")
        assert terminal.finish() == -signal.SIGINT
        assert "berth logs -f 1" in terminal.text and "berth stop 1" in terminal.text
    admin.berth("exec", 1, "--", "touch", "go", code=None)
    admin.berth("wait", 1)


def test_stop_returns_once_jobs_have_ended_and_goes_past_a_missing_one(admin):
    jobs = [admin.submit(f"trap '' TERM; {UNTIL_TOLD}") for _ in range(2)]
    for job in jobs:
        admin.wait_for_output(job, "ready")
    admin.berth("stop", "--no-wait", "--grace", "1h", jobs[0])
    assert admin.job(jobs[0])["state"] == "stopping"
    assert "99" in admin.berth("stop", "--grace", "0s", 99, *jobs, code=1).stderr
    assert [admin.job(job)["state"] for job in jobs] == ["stopped", "stopped"]


def test_rm_needs_force_for_a_running_job(admin):
    admin.wait(job := admin.submit("sleep 600"), "running")
    assert "--force" in admin.berth("rm", job, code=1).stderr
    admin.berth("rm", "--force", job)
    assert admin.json("ls") == []


def test_clone_lays_flags_over_the_original_and_keeps_its_code(admin):
    (admin.cwd / "code").write_text("old\n")
    admin.run("cat code; echo $A $B", "--env", "A=1", "--env", "B=1", "--gpus", 1)
    (admin.cwd / "code").write_text("new\n")
    assert admin.berth("clone", 1, "--env", "B=2", "--gpus", 0).stdout == "old\n1 2\n"
    assert admin.job(2)["gpus"] == 0
    assert admin.berth("clone", 1, "--workdir", ".", "--", "cat", "code").stdout == "new\n"


def test_a_name_means_your_own_newest_job(site):
    ada = site.add_user("ada")
    ids = [user.submit("true", name="a b/c&d") for user in (site.admin, site.admin, ada)]
    assert site.admin.json("show", "a b/c&d")["id"] == ids[1]
    assert 'no job named "other"' in ada.berth("show", "other", code=1).stderr


def test_show_gives_the_history(admin):
    admin.run("exit 3", code=3)
    assert admin.json("show", 1)["events"] == admin.events(1)
    shown = admin.berth("show", 1).stdout
    assert re.search(r"Command: +sh -c 'exit 3'", shown)
    assert re.search(r"failed +exit_code +exited with code 3", shown)


@pytest.mark.slow
def test_ls_pages_filters_and_prints_the_oldest_first(admin):
    def ids(*flags):
        return [int(line.split()[0]) for line in admin.berth("ls", *flags).stdout.splitlines()[1:]]

    admin.wait(admin.submit("sleep 600", gpus=8), "running")
    for number in range(1002):
        admin.submit("true", gpus=1, name=f"sweep-{number}")
    assert ids() == [job["id"] for job in admin.json("ls")] == list(range(1, 1004))
    assert ids("--limit", 2) == [1002, 1003]
    assert ids("--state", "failed,stopped", "--state", "running") == [1]
    assert ids("--name", "sweep-100*", "--user", "admin") == [102, 1002, 1003]
    with Terminal(admin, "ls", columns=90, env={"NO_COLOR": "1"}) as terminal:
        assert terminal.finish() == 0
        *table, note = terminal.text.splitlines()
        assert len(table) == 51 and "newest 50" in note and max(map(len, table)) <= 90


def test_tables_align_wide_characters_and_carry_no_control_characters(admin):
    for name in ("学習ジョブ", "e\u0301", "plain"):
        admin.wait(admin.submit(["true", "\x1b[2J\x9b\r"], name=name))

    def width(text):
        wide = sum(unicodedata.east_asian_width(c) == "W" for c in text)
        return len(text) + wide - sum(bool(unicodedata.combining(c)) for c in text)

    rows = admin.berth("ls").stdout.splitlines()[1:]
    assert len({width(row[: row.index("admin")]) for row in rows}) == 1
    assert not re.search("[\x1b\x9b]", admin.berth("show", 1).stdout)


def test_users_groups_tokens_and_sharing_are_managed(site):
    admin = site.admin
    admin.berth("user", "create", "ada", "--uid", 54321)
    admin.berth("group", "create", "vision", "--owner", "ada")
    admin.berth("user", "create", "lin", "--admin", "--group", "vision")
    assert admin.json("user", "show", "ada")["uid"] == 54321
    assert admin.json("user", "show", "lin")["role"] == "administrator"
    token = admin.berth("token", "create", "ci", "--user", "ada", "--expires", "30d").stdout
    ada = {"env": {"BERTH_TOKEN": token.removesuffix("\n")}}

    job = admin.submit("true")
    admin.berth("share", job, "--group", "vision")
    admin.berth("show", job, **ada)
    admin.berth("share", job, "--group", "vision", "--remove")
    admin.berth("show", job, code=1, **ada)

    admin.berth("group", "set", "vision", "--remove", "lin", **ada)
    assert "lin" not in admin.berth("group", "show", "vision").stdout
    admin.berth("user", "set", "ada", "--disable")
    admin.berth("whoami", code=1, **ada)
    admin.berth("user", "set", "ada", "--enable")
    assert "ada" in admin.berth("whoami", **ada).stdout
    admin.berth("token", "rm", admin.json("token", "ls", "--user", "ada")[0]["id"])
    admin.berth("whoami", code=1, **ada)
    admin.berth("group", "rm", "vision")
    admin.berth("user", "rm", "ada", "lin")
    assert [user["name"] for user in admin.json("user", "ls")] == ["admin"]


def test_a_secret_comes_from_stdin_a_file_or_a_hidden_prompt(admin):
    admin.berth("secret", "create", "A", input="two\nlines\n\n")
    assert "secret set A" in admin.berth("secret", "create", "A", input="x", code=1).stderr
    (admin.cwd / "value").write_bytes(b"\xef\xbb\xbffiled\r\n")
    admin.berth("secret", "set", "B", "--from-file", "value")
    with Terminal(admin, "secret", "create", "C") as terminal:
        terminal.expect("Value: ").type("typed\n")
        assert terminal.finish() == 0 and "typed" not in terminal.text and terminal.is_cooked
    flags = [word for name in "ABC" for word in ("--secret", name)]
    assert admin.run('echo "$A|$B|$C"', *flags) == "two\nlines\n|filed|typed\n"
    admin.berth("secret", "rm", "A", "B")
    assert [secret["name"] for secret in admin.json("secret", "ls")] == ["C"]


def test_nodes_show_what_is_free(admin):
    admin.wait(admin.submit("sleep 600", gpus=3), "running")
    assert re.search(r"connected +5/8 .* simulated", admin.berth("node", "ls").stdout)
    name = admin.json("node", "ls")[0]["name"]
    assert admin.berth("node", "show", name).stdout.count("a100") >= 8


@pytest.mark.parametrize(
    "line, expected",
    [
        ("berth sh", ["show", "share"]),
        ("berth user cr", ["create"]),
        ("berth run --mem", ["--memory"]),
        ("berth share 1 --access ", ["view", "operate"]),
        ("berth logs -f ", ["1"]),
        ("berth run -- ", []),
    ],
)
def test_bash_completes_commands_flags_and_job_ids(admin, line, expected):
    require_programs("bash")
    admin.submit("true")
    script = (
        'eval "$("$0" completion bash)"; COMP_LINE=$1 COMP_POINT=${#1}; _berth "$0";'
        'echo "${COMPREPLY[@]}"'
    )
    command = ["bash", "-c", script, BUILD / "berth", line]
    assert subprocess.check_output(command, env=admin.environment(), text=True).split() == expected
