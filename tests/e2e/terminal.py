"""The CLI on a real pseudo-terminal, as a person meets it."""

import contextlib
import fcntl
import os
import select
import termios
import time
from struct import pack


class Terminal:
    """A context manager. `text` is all that has appeared so far."""

    def __init__(self, user, *args, rows=24, columns=100, env=None):
        self.keyboard, self.device = os.openpty()
        self.resize(rows, columns)
        self.received, self.cursor = b"", 0
        self.process = user.popen(
            *args,
            env={"TERM": "xterm", **(env or {})},
            stdin=self.device,
            stdout=self.device,
            stderr=self.device,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.wait()
        os.close(self.keyboard)
        os.close(self.device)

    @property
    def text(self):
        return self.received.decode(errors="replace")

    @property
    def is_cooked(self):
        """Whether it echoes and edits lines, as a shell expects to find it."""
        wanted = termios.ECHO | termios.ICANON
        return termios.tcgetattr(self.keyboard)[3] & wanted == wanted

    def resize(self, rows, columns):
        fcntl.ioctl(self.keyboard, termios.TIOCSWINSZ, pack("4H", rows, columns, 0, 0))

    def type(self, keys):
        os.write(self.keyboard, keys.encode())

    def read(self):
        with contextlib.suppress(OSError):
            if select.select([self.keyboard], [], [], 0.05)[0]:
                self.received += os.read(self.keyboard, 65536)
                return True
        return False

    def read_until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, f"gave up at: {self.text[-2000:]!r}"
            self.read()

    def expect(self, text):
        """Waits until the text appears after what was expected before."""
        wanted = text.encode()
        self.read_until(lambda: wanted in self.received[self.cursor :])
        self.cursor = self.received.index(wanted, self.cursor) + len(wanted)
        return self

    def finish(self):
        """Returns the exit code."""
        self.read_until(lambda: self.process.poll() is not None)
        while self.read():
            pass
        assert "Sanitizer" not in self.text and "runtime error:" not in self.text, self.text
        return self.process.returncode
