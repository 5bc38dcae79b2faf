"""Runs the script again from within its survey, in forks of one warm process."""

import contextlib
import os
import socket
import subprocess
import sys
from pathlib import Path

from deepassay.hook import warm

#: The warm process sends one such integer when it is ready, and one at the end of each job.
_STATUS_BYTES = 4


class InnerJobs:
    def __init__(self) -> None:
        # These are kept before the script can change them.
        self.environment, self._folder = dict(os.environ), Path.cwd()
        self._channel: socket.socket | None = None
        self._server: subprocess.Popen[bytes] | None = None

    def run(self, job_file: Path) -> None:
        """Waits for the job's end. `job_file` has the same path in every call."""
        if self._server is None and not self.environment.get("DEEPASSAY_FRESH_JOBS"):
            # It ends when this process does, since its socket then closes.
            self._channel, theirs = socket.socketpair()
            with theirs:
                theirs.settimeout(None)
                self._server = self._start(job_file, theirs.fileno(), {warm.MARKER: "1"})
            self._await_status(self._channel)
        if self._channel is None:
            self._start(job_file, subprocess.DEVNULL, {}).wait()
            return
        with contextlib.suppress(OSError):
            self._channel.send(b"j", socket.MSG_NOSIGNAL)
        self._await_status(self._channel)

    def _start(
        self, job_file: Path, stdin: int, variables: dict[str, str]
    ) -> subprocess.Popen[bytes]:
        # Its output is of a training that we altered, and would pass for the script's own.
        return subprocess.Popen(
            [sys.executable, *sys.orig_argv[1:]],
            cwd=self._folder,
            env={**self.environment, **variables, "DEEPASSAY_JOB": str(job_file)},
            stdin=stdin,
            stdout=subprocess.DEVNULL,
        )

    def _await_status(self, channel: socket.socket) -> None:
        """If the warm process has ended, later jobs start afresh."""
        # The script may have set a default timeout for sockets.
        channel.settimeout(None)
        with contextlib.suppress(OSError):
            if channel.recv(_STATUS_BYTES, socket.MSG_WAITALL):
                return
        channel.close()
        self._channel = None
