"""A real SMTP server that insists on STARTTLS and a password."""

import email
import email.policy
import socket
import ssl
import subprocess

import pytest
from harness import wait_until


class MailServer:
    def __init__(self, folder):
        self.letters, self.controller = [], None
        self.certificate, self.key = folder / "mail.pem", folder / "mail.key"
        make = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=mail -addext subjectAltName=IP:127.0.0.1"  # noqa: E501
        files = ["-keyout", self.key, "-out", self.certificate]
        subprocess.run([*make.split(), *files], check=True, capture_output=True)
        (folder / "password").write_text("sesame\n")
        # Bound and not listening, so that it refuses callers and nobody else takes the port.
        self.place = socket.socket()
        self.place.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.place.bind(("127.0.0.1", 0))
        self.settings = {
            "server": f"smtp://127.0.0.1:{self.place.getsockname()[1]}",
            "from": "berth@example.org",
            "user": "berth",
            "password_file": str(folder / "password"),
            "certificate": str(self.certificate),
            "domains": ["example.org"],
        }

    def start(self):
        from aiosmtpd.controller import Controller

        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate, self.key)
        self.controller = Controller(
            self,
            *self.place.getsockname(),
            ready_timeout=60,
            tls_context=context,
            require_starttls=True,
            auth_required=True,
            auth_callback=lambda _, user, password: (user, password) == (b"berth", b"sesame"),
        )
        self.controller.start()

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        letter = email.message_from_bytes(envelope.content, policy=email.policy.default)
        self.letters.append((*envelope.rcpt_tos, letter["Subject"], letter.get_content()))
        return "250 OK"

    def await_subjects(self, count):
        wait_until(lambda: len(self.letters) >= count, f"{count} letters")
        return [subject for _, subject, _ in self.letters]

    def close(self):
        if self.controller:
            self.controller.stop()
        self.place.close()


@pytest.fixture(name="mail")
def mail_fixture(tmp_path):
    server = MailServer(tmp_path)
    yield server
    server.close()
