"""The YAML configuration: its schema, how a file is read into it, and what is checked."""

from pathlib import Path

from monitor.config.checks import check
from monitor.config.document import Document
from monitor.config.schema import Config
from monitor.core.messages import InputError

_LARGEST = 4 << 20


def load(path: Path) -> Config:
    """Read a config file, or raise one `InputError` that lists everything wrong with it."""
    try:
        with path.open("rb") as file:
            text = file.read(_LARGEST + 1)
    except OSError as error:
        raise InputError(f"cannot read the config {path}: {error.strerror}") from None
    if len(text) > _LARGEST:
        raise InputError(f"{path} is larger than {_LARGEST >> 20} MiB, so it is not a config")
    return parse(text, path)


def parse(text: str | bytes, path: Path) -> Config:
    """Read a config as if from the file at `path`."""
    document = Document(path)
    config = document.read(text, Config)
    if config is not None:
        check(config, document)
    if config is None or document.errors:
        raise InputError(document.summary())
    return config
