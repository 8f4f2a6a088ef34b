"""--mail-type, with a real SMTP server."""

import pytest
from harness import wait_until
from mail_server import mail_fixture  # noqa: F401

from slurm import Desk

pytestmark = pytest.mark.slow(on="kubernetes")


def test_mail_waits_out_a_dead_server_and_a_restart_and_keeps_names_as_text(make_site, mail):
    site = make_site(config={"mail": mail.settings})
    desk = Desk(site.add_user("ann"))
    name = "=?UTF-8?B?eA==?= 训练 " * 4 + "Bcc: eve@example.org"
    job = desk.sbatch("exit 3", "--mail-type=ALL,TIME_LIMIT_50", "-t", "60", "-J", name)
    desk.user.wait(job)
    wait_until(lambda: "is put off" in site.log_file.read_text(), "a failed try")
    site.stop()
    mail.start()
    site.start()
    began, failed = sorted(mail.await_subjects(2))
    assert began.startswith(f"Slurm Job_id={job} Name={name} Began, Queued time 00:00:")
    assert failed.endswith("FAILED, ExitCode 3") and " Failed, Run time " in failed
    assert {to for to, *_ in mail.letters} == {"ann@example.org"}
    assert any("exited with code 3" in body for *_, body in mail.letters)

    mail.letters.clear()
    array = desk.sbatch("true", "-a", "1-3", "--mail-type=end", "--mail-user=lab@example.org")
    (summary,) = mail.await_subjects(1)
    assert summary.startswith(f"Slurm Array Summary Job_id={array}_* ")
    assert {desk.user.job(array + index)["state"] for index in range(3)} == {"succeeded"}

    mail.letters.clear()
    clone = int(desk.user.berth("clone", array, "--detach").stdout)
    assert mail.await_subjects(1)[0].startswith(f"Slurm Job_id={clone} ")

    flags = ("--mail-type=END", "--mail-user=eve@example.com", "--wrap=true")
    assert "only to addresses at example.org" in desk.run("sbatch", *flags, code=1).stderr
    assert len(mail.letters) == 1
