"""Live precision, recall and F-beta for a stream of predictions."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from monitor.core.messages import InputError
    from monitor.core.monitor import Monitor
    from monitor.core.windows import HalfLife, Last

__all__ = ["HalfLife", "InputError", "Last", "Monitor"]

_HOMES = {"HalfLife": "windows", "InputError": "messages", "Last": "windows", "Monitor": "monitor"}


def __getattr__(name: str) -> object:
    """Load on first use, so that the command can start without NumPy."""
    if name not in _HOMES:
        raise AttributeError(f"module 'monitor' has no attribute {name!r}")
    return getattr(importlib.import_module(f"monitor.core.{_HOMES[name]}"), name)
