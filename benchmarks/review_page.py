"""How long the next pair takes to appear while ten reviewers work at once.

    python -m benchmarks.review_page

`linkqa review` serves a batch of 6,000 pairs. One reviewer presses keys in Chromium, timed from the
key to the frame that shows the next pair. Nine more answer over HTTP at five verdicts a second
each, far above a person's pace. Every verdict is on the disk before its reply is sent.
"""

import os
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from tests.support.browser import chromium
from tests.support.clerks import Office
from tests.support.review_page import client

REVIEWERS, PAIRS, KEYS, PAUSE, TARGET_MS = 10, 6000, 150, 0.2, 100

TIME_A_KEY = """() => {
    window.timing = new Promise((resolve) => {
        let pressed;
        addEventListener("keydown", (key) => (pressed = key.timeStamp), {once: true});
        const observer = new MutationObserver(() => {
            observer.disconnect();
            requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - pressed)));
        });
        observer.observe(document.body, {attributeFilter: ["data-review"]});
    });
}"""


def answer_over_http(link: str, stop: threading.Event, rng: np.random.Generator) -> list[float]:
    times = []
    with client(link) as page:
        screen = page.get("next").json()
        while not stop.wait(rng.uniform(0, 2 * PAUSE)):
            sent = {"review_id": screen["review"]["review_id"], "verdict": "match"}
            start = time.perf_counter()
            screen = page.post("answer", json=sent).raise_for_status().json()
            times.append(1000 * (time.perf_counter() - start))
    return times


def answer_in_browser(link: str) -> list[float]:
    times = []
    with chromium() as browser:
        page = browser.new_page()
        page.goto(link)
        page.wait_for_selector("#fields tr")
        for _ in range(KEYS):
            # The page takes no verdict that comes sooner than a person could judge.
            time.sleep(2 * PAUSE)
            page.evaluate(TIME_A_KEY)
            page.keyboard.press("m")
            times.append(page.evaluate("window.timing"))
    return times


def measure(home: Path) -> tuple[list[float], list[float]]:
    design = {"budget": PAIRS, "target_cv": None}
    office = Office.start(home, persons=1500, design=design)
    names = [f"--reviewer=clerk{number}" for number in range(REVIEWERS)]
    command = [Path(sys.executable).with_name("linkqa"), "review", home / "study.yaml", "--port=0"]
    stop = threading.Event()
    with (
        subprocess.Popen([*command, *names], stdout=subprocess.PIPE, text=True) as server,
        ThreadPoolExecutor(REVIEWERS) as pool,
    ):
        try:
            first, *others = (server.stdout.readline().split()[-1] for _ in names)
            rngs = np.random.default_rng(0).spawn(len(others))
            load = pool.map(answer_over_http, others, [stop] * len(others), rngs)
            on_screen = answer_in_browser(first)
            stop.set()
            replies = [ms for times in load for ms in times]
        finally:
            stop.set()
            server.terminate()
    print(
        f"{office.outstanding().pairs:,} pairs out, {REVIEWERS} reviewers, {os.cpu_count()} cores"
    )
    print(f"{len(on_screen) + len(replies):,} verdicts given, {office.collect().verdicts:,} kept")
    return on_screen, replies


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        on_screen, replies = measure(Path(home))
    for name, times in (("key to next pair on screen", on_screen), ("server reply", replies)):
        median, p95, longest = np.percentile(times, [50, 95, 100])
        print(f"{name}: median {median:.0f} ms, 95th percentile {p95:.0f}, longest {longest:.0f}")
    print(
        f"Target of {TARGET_MS} ms: met by {np.mean(np.array(on_screen) < TARGET_MS):.1%} of keys"
    )


if __name__ == "__main__":
    main()
