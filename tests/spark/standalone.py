"""Spark's own master and workers, on loopback."""

import contextlib
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pyspark

from tests.asking import ask, free_port
from tests.waiting import eventually

ROOT = Path(__file__).parents[2]
HOME = Path(pyspark.__file__).parent
ENVIRONMENT = {
    "SPARK_HOME": str(HOME),
    "SPARK_SCALA_VERSION": "2.13",
    "SPARK_LOCAL_IP": "127.0.0.1",
    "SPARK_LOCAL_HOSTNAME": "localhost",
    "SPARK_MASTER_OPTS": "-Dspark.master.rest.enabled=false",
    "PYSPARK_PYTHON": sys.executable,
}
SETTINGS = {
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.shuffle.partitions": "2",
    "spark.executor.memory": "600m",
}


def kill(process):
    """With all that it has started."""
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


class Standalone(contextlib.ExitStack):
    def __init__(self, folder):
        super().__init__()
        self._folder, self._port, self._page = folder, str(free_port()), str(free_port())
        self.url = f"spark://127.0.0.1:{self._port}"

    def _start(self, name, *command, **environment):
        log = self.enter_context((self._folder / f"{name}.log").open("a"))
        options = {"stdout": log, "stderr": log, "start_new_session": True}
        process = subprocess.Popen(command, env=os.environ | ENVIRONMENT | environment, **options)
        self.callback(kill, process)
        return process

    def _daemon(self, kind, *args):
        main = f"org.apache.spark.deploy.{kind.lower()}.{kind}"
        return self._start(kind, HOME / "bin/spark-class", main, "--host", "127.0.0.1", *args)

    def start(self):
        self._daemon("Master", "--port", self._port, "--webui-port", self._page)
        eventually(self._status, 90)
        self.workers = [self.worker() for _ in range(2)]
        eventually(lambda: self._status()["aliveworkers"] == 2, 90)

    def _status(self):
        return ask(f"127.0.0.1:{self._page}", "/json/").json()

    def log(self, name):
        return (self._folder / f"{name}.log").read_text()

    def worker(self):
        size = "--cores", "1", "--memory", "1g", "--work-dir", self._folder / "work"
        return self._daemon("Worker", *size, "--webui-port", str(free_port()), self.url)

    def driver(self, host, *changes):
        """The example in docs/spark.md, with these pieces of its text replaced."""
        code = re.search(r"```python\n(.*?)```", (ROOT / "docs/spark.md").read_text(), re.S)[1]
        for old, new in ("127.0.0.1:19310", host), *changes:
            assert old in code
            code = code.replace(old, new)
        settings = " ".join(f"--conf {key}={value}" for key, value in SETTINGS.items())
        submit = f"--master {self.url} {settings} pyspark-shell"
        return self._start("driver", sys.executable, "-c", code, PYSPARK_SUBMIT_ARGS=submit)
