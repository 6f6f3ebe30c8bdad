import subprocess
import sys

import pytest


@pytest.mark.parametrize("args", [["-c", "import monitor"], ["-m", "monitor", "--help"]])
def test_start_up_loads_no_slow_library(args):
    result = subprocess.run(
        [sys.executable, "-X", "importtime", *args], capture_output=True, text=True
    )
    loaded = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert (result.returncode, "monitor" in loaded) == (0, True)
    assert not loaded & {"river", "pyarrow", "aiohttp"}
