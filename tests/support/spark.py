"""A real Spark cluster on loopback: a master, and a worker that runs two executors."""

import os
import socket
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from tests.support.ports import free_port
from tests.support.processes import BIN, running

# The event log holds all that Spark's UI can show.
_SETTINGS = """
spark.executor.cores 1
spark.driver.host 127.0.0.1
spark.master.rest.enabled false
spark.ui.showConsoleProgress false
spark.eventLog.enabled true
spark.eventLog.compress false
spark.eventLog.dir {folder}/events
spark.local.dir {folder}/local
"""


@dataclass(frozen=True)
class LocalCluster:
    """`environment` makes a driver use the settings in `folder`, which also has all the logs."""

    master: str
    folder: Path
    environment: dict[str, str]

    def executors(self):
        """How many executor processes the latest application has had."""
        return len(list(max((self.folder / "work").iterdir()).iterdir()))

    def written(self):
        """The text of every log and event. Spark may be removing its temporary files meanwhile."""
        texts = []
        for parent, _, names in os.walk(self.folder):
            for name in names:
                with suppress(FileNotFoundError):
                    texts.append(Path(parent, name).read_text(errors="replace"))
        return "\n".join(texts)


@contextmanager
def local_cluster(folder):
    (folder / "events").mkdir(parents=True)
    (folder / "spark-defaults.conf").write_text(_SETTINGS.format(folder=folder))
    port = free_port()
    master = f"spark://127.0.0.1:{port}"
    environment = {"SPARK_CONF_DIR": str(folder), "SPARK_LOCAL_IP": "127.0.0.1"}
    environment["PATH"] = f"{BIN}{os.pathsep}{os.environ['PATH']}"
    with ExitStack() as stack:

        def start(name, *arguments):
            main = f"org.apache.spark.deploy.{name}.{name.title()}"
            options = "--host", "127.0.0.1", "--webui-port", free_port(), *arguments
            log = folder / f"{name}.log"
            stack.enter_context(
                running("spark-class", main, *options, cwd=folder, environment=environment, log=log)
            )

        start("master", "--port", port)
        _await_port(port)
        start("worker", "--cores", 2, "--memory", "2g", "--work-dir", folder / "work", master)
        yield LocalCluster(master, folder, environment)


def _await_port(port):
    for _ in range(600):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.2)
    raise TimeoutError("Spark's master did not start.")
