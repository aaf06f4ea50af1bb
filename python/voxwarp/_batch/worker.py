"""The process in which a Dask worker's thread runs its pairs. cli/src/commands/worker.h has the protocol.

It stays open from pair to pair, with its device, its programs and the pyramid of a shared fixed image.
A crash ends one pair alone, since the next gets a new process.
"""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from typing import NamedTuple

import voxwarp_program

ANSWER = b"voxwarp-worker: "
# After this long without a pair it ends, which frees its device on a cluster that outlives the batch.
IDLE_SECONDS = 5.0
KILLED = (-signal.SIGKILL, -signal.SIGTERM, 128 + signal.SIGTERM)

# Has Linux end the program along with its worker, or it would race the worker that takes over. If the
# worker has ended already, the program does not start.
PARENT_DEATH_SIGNAL = 1
TIED_TO_PARENT = (
    f"import ctypes, os, sys; ctypes.CDLL(None).prctl({PARENT_DEATH_SIGNAL}, {signal.SIGTERM.value});"
    "os.getppid() == int(sys.argv[1]) and os.execv(sys.argv[2], sys.argv[2:])"
)


class Ending(NamedTuple):
    status: int
    """As the command would have exited; negative for a signal."""
    error: str = ""

    def explained(self) -> str:
        if self.status >= 0:
            return self.error or f"voxwarp ended with status {self.status}"
        hint = ", perhaps for want of memory; use fewer workers" * (self.status == -signal.SIGKILL)
        return f"voxwarp ended by the signal {signal.Signals(-self.status).name}{hint}"


class Worker:
    def __init__(self) -> None:
        self.process: subprocess.Popen[bytes] | None = None
        self._turn = threading.RLock()
        self._timer: threading.Timer | None = None

    def run(self, arguments: list[str]) -> Ending:
        """A kill need not be the pair's fault, so it gets a second try."""
        with self._turn:
            if self._timer is not None:
                self._timer.cancel()
            ending = self._ask(arguments)
            if ending.status in KILLED:
                self.close()
                ending = self._ask(arguments)
            self._timer = threading.Timer(IDLE_SECONDS, self.close)
            self._timer.daemon = True
            self._timer.start()
            return ending

    def close(self) -> int:
        """Returns the process's exit status."""
        with self._turn:
            process, self.process = self.process, None
            if process is None:
                return 0
            process.communicate()
            return process.returncode

    def _ask(self, arguments: list[str]) -> Ending:
        if self.process is None or self.process.poll() is not None:
            self.close()
            launcher = [sys.executable, "-I", "-S", "-c", TIED_TO_PARENT, str(os.getpid())]
            self.process = subprocess.Popen(
                [*launcher, voxwarp_program.path(), "--worker"],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            )
        requests, answers = self.process.stdin, self.process.stdout
        assert requests is not None
        assert answers is not None
        words = [str(1 + len(arguments)), os.getcwd(), *arguments]
        if any("\0" in word for word in words):
            return Ending(2, "a path or a flag holds a zero byte")
        with suppress(BrokenPipeError):
            requests.write(b"".join(os.fsencode(word) + b"\0" for word in words))
        last_words = b""
        for line in answers:
            if line.startswith(ANSWER):
                status, _, error = line.removeprefix(ANSWER).rstrip(b"\n").partition(b" ")
                return Ending(int(status), error.decode(errors="backslashreplace"))
            last_words = line.strip() or last_words
        return Ending(self.close() or 1, last_words.decode(errors="backslashreplace"))


class Workers(threading.local):
    def __init__(self) -> None:
        self.own = Worker()


workers = Workers()
