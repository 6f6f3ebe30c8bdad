import contextlib
import time


def eventually(read, seconds=40):
    """The first true result. Only for other programs, whose clock a test cannot turn."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError, ValueError):
            if result := read():
                return result
        time.sleep(0.1)
    raise AssertionError(f"nothing came in {seconds} seconds")
