"""What it adds to the first run to keep the linker's last step, in seconds of CPU time.

python -m benchmarks.tuning_speed FOLDER [PAIRS]
"""

import sys
import time
from pathlib import Path

from benchmarks.scale_data import generate, input_names
from linkqa.frame.drawing.last_step import keep_last_step
from tests.support.frames import after_cut_off, make_study


def main(folder: Path, pairs: int) -> None:
    generate(folder, pairs)
    study, start = make_study(folder, input_names("usual")), time.process_time()
    with after_cut_off(study, folder) as builder:
        builder.stratify(0)
        frame = builder.draw(None, depth=study.design.budget, link_rates=False)
        drawn = time.process_time()
        kept = keep_last_step(builder._session, builder._stratified, frame)
        print(f"{pairs:,} pairs: the pass takes {drawn - start:.1f} s, and its last step ", end="")
        print(
            f"{time.process_time() - drawn:.1f} s ({kept.step}, from a weight of {kept.lowest:.1f})"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), int(sys.argv[2]) if sys.argv[2:] else 5_000_000)
