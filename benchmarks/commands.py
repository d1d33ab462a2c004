"""Wall time of the commands that users wait for: python -m benchmarks.commands"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

LINKQA = Path(sys.executable).with_name("linkqa")


def seconds(folder: Path, *arguments: str) -> float:
    environment = os.environ | {"PREFECT_HOME": str(folder / "prefect")}
    began = time.perf_counter()
    subprocess.run(
        [LINKQA, *arguments], cwd=folder, env=environment, check=True, capture_output=True
    )
    return time.perf_counter() - began


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print(f"linkqa demo, with a new Prefect database: {seconds(folder, 'demo', 'demo'):.1f} s")
        for arguments in (["--help"], ["status", "demo/study.yaml"], ["run", "demo/study.yaml"]):
            median = statistics.median(seconds(folder, *arguments) for _ in range(5))
            print(f"linkqa {' '.join(arguments)}: {median:.2f} s")


if __name__ == "__main__":
    main()
