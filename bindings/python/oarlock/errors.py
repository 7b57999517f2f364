"""What the library's failures and warnings become."""

import logging

logger = logging.getLogger("oarlock")


class Error(Exception):
    """Any failure of Oarlock. The objects that it involved stay usable."""


class ArgumentError(Error, ValueError):
    """An input or an option is wrong."""


class ShapeError(ArgumentError):
    """An op does not accept the shapes that the inputs lead to."""


class PlaceError(ArgumentError):
    """A place does not exist on this machine, or cannot run what it must."""


class FileError(Error, OSError):
    """A file cannot be read or written."""


class ModelError(Error):
    """A model is damaged, or is in no known format."""


class UnsupportedError(Error):
    """An op, a type, a size or a use is beyond Oarlock."""


class DeviceError(Error):
    """A device or its plugin has failed."""


class OutOfMemoryError(Error, MemoryError):
    """The host or a device is full, or `memory_limit` is reached."""


class CancelledError(Error):
    """`Predictor.cancel` has ended the call."""
