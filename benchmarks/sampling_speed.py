"""The time that `linkqa simulate` takes for 1,000 replicates, reading of the inputs included.

python -m benchmarks.sampling_speed
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml


def main() -> None:
    root = Path(os.environ["LINKQA_TEST_DATA"]).resolve()
    for name in ("essnet_census_cis", "transactions"):
        inputs = {
            "pairs": str(root / name / "pairs.parquet"),
            "links": str(root / name / "links.csv"),
        }
        with tempfile.TemporaryDirectory() as folder:
            study = Path(folder, "study.yaml")
            study.write_text(yaml.safe_dump({"name": name, "release": "timed", "inputs": inputs}))
            command = [Path(sys.executable).with_name("linkqa"), "simulate", study]
            start = time.perf_counter()
            subprocess.run(
                [*command, "--truth", root / name / "truth.csv"], check=True, capture_output=True
            )
            print(f"{name}: {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    main()
