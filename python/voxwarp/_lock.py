"""Keeps a second job out of a folder that one is writing."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ._errors import OutputError


@contextmanager
def locked(file: Path) -> Iterator[None]:
    """Holds a lock file. The system releases it if this process dies, so no lock is ever stale."""
    descriptor = acquire(file)
    try:
        yield
    finally:
        with suppress(OSError):
            if is_open_as(file, descriptor):
                file.unlink()
        os.close(descriptor)


def is_open_as(file: Path, descriptor: int) -> bool:
    try:
        return os.path.samestat(os.lstat(file), os.fstat(descriptor))
    except FileNotFoundError:
        return False


def acquire(file: Path) -> int:
    while True:
        try:
            # NFS gives an exclusive lock only on a file that is open for writing.
            descriptor = os.open(file, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        except OSError as error:
            cause = "it is a symbolic link" if file.is_symlink() else error.strerror
            raise OutputError(f"{file} cannot be written: {cause}") from None
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(descriptor)
            raise OutputError(
                f"{file.parent} is being written by another job; wait for it, or choose another name"
            ) from None
        except OSError:
            pass  # The file system has no locks, as on some clusters. The job must still run there.
        # The last holder may have removed the file after it was opened here.
        if is_open_as(file, descriptor):
            return descriptor
        os.close(descriptor)
