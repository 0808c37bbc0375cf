"""The errors that Python has no name for."""

import errno


class Error(RuntimeError):
    """A failure that is not the arguments' fault."""


class DeviceError(Error):
    """A device is absent, is not the one that the call needs, or reported a failure."""


class UnsupportedError(DeviceError):
    """The device, or the state that its stream is in, cannot do what the request needs."""


class RangeError(ValueError, IndexError):
    """An axis or an index lies outside the array."""


class GradientError(ValueError, RuntimeError):
    """Autograd follows a tensor that the call would write, or use as a constant."""


class FileError(Error, OSError):
    """A file is missing or damaged, has changed since it was opened, or cannot be written."""


class MissingFileError(FileError, FileNotFoundError):
    """So that `except FileNotFoundError` works."""


def file_error(message: str, number: int) -> FileError:
    problem = (MissingFileError if number == errno.ENOENT else FileError)(message)
    problem.errno = number or None
    return problem
