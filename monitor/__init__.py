"""Live precision, recall and F-beta for a stream of predictions."""

from monitor.core.messages import InputError
from monitor.core.monitor import Monitor
from monitor.core.windows import HalfLife, Last

__all__ = ["HalfLife", "InputError", "Last", "Monitor"]
