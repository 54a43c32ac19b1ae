#!/usr/bin/env python3
"""Three 64 GB workers and two 32 GB ones, scaled down 64 times, run 30 GB jobs and hundreds of short ones, with no tags.

The short jobs' waits are set beside those on the two small workers alone.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "cluster"))
from pool import Pool, seconds_between, start_pool
from services import S3, Postgres

GB = (1 << 30) // 64
BURST = 20
SHORT = """
tools:
  ids: {tool: generate-rows, create: id, start: 1, while: "[id] <= 20000", next: "[id] + 1"}
  total: {tool: summarize, from: ids, fields: [{field: id, action: sum}]}
  out: {tool: output, from: total, path: total.csv}
"""
# It sorts more than its need holds, so it takes all that it is given.
BIG = """
tools:
  ids: {tool: generate-rows, create: id, type: Int64, start: 1, while: "[id] <= 20000000", next: "[id] + 1"}
  rows: {tool: formula, from: ids, set: [{field: key, expression: "Rand()"}, {field: other, expression: "Rand()"}]}
  sorted: {tool: sort, from: rows, by: [key]}
  numbered: {tool: record-id, from: sorted}
  last: {tool: filter, from: numbered, expression: "[RecordID] = 20000000"}
  out: {tool: output, from: last, path: last.csv}
"""


def start_workers(pool: Pool, size: str, count: int, gigabytes: int, cores: int, processors: list[int]) -> None:
    own = os.sched_getaffinity(0)
    os.sched_setaffinity(0, processors)
    for number in range(count):
        pool.start_worker(f"{size}-{number}", f"--memory={gigabytes * GB}", f"--headroom={4 * GB}", f"--cores={cores}")
    os.sched_setaffinity(0, own)


def run(pool: Pool, short_jobs: int, big_jobs: int) -> tuple[list[Any], list[Any]]:
    """The big jobs come first and all at once. The short ones come in a burst each second."""
    user, short, big = pool.user, pool.publish(SHORT), pool.publish(BIG, memory=f"{30 * GB}")
    user.run(short)
    bigs, shorts, began = [user.start(big) for _ in range(big_jobs)], [], time.monotonic()
    for number in range(short_jobs):
        time.sleep(max(0, began + number // BURST - time.monotonic()))
        shorts.append(user.start(short))
    while user.get("/v3/jobs?status=Queued&limit=1") or user.get("/v3/jobs?status=Running&limit=1"):
        time.sleep(1)
    return [user.wait(job) for job in shorts], [user.wait(job) for job in bigs]


def report(label: str, jobs: list[Any]) -> float:
    """Gives the 95th percentile of the waits."""
    waits = [seconds_between(job, "createDate", "startDate") for job in jobs]
    median, high = statistics.median(waits), statistics.quantiles(waits, n=20, method="inclusive")[18]
    places = Counter(job["worker"].split("-")[0] for job in jobs)
    peak, need = max((job["peakMemory"], job["memory"]) for job in jobs)
    print(
        f"| {label} | {len(jobs)} | {places['small']} | {places['large']} | {median:.2f} | {high:.2f} | {peak >> 20} of {need >> 20} |"
    )
    assert all(job["disposition"] == "Success" and job["attempts"] == 1 for job in jobs), "a job failed"
    assert all(job["peakMemory"] <= job["memory"] for job in jobs), "a job went over its need"
    return high


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", default="target/release/sluicebox")
    parser.add_argument("--short-jobs", type=int, default=400)
    parser.add_argument("--big-jobs", type=int, default=12)
    parser.add_argument(
        "--share-cores", action="store_true", help="do not give small and large workers half the cores each"
    )
    arguments = parser.parse_args()
    processors = sorted(os.sched_getaffinity(0))
    half = len(processors) // 2
    for_small, for_large = (processors,) * 2 if arguments.share_cores else (processors[:half], processors[half:])

    print("| Jobs | Count | On small | On large | Median wait, s | 95th percentile | Peak MB |\n" + "|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as folder, Postgres() as postgres, S3() as s3:
        with start_pool(arguments.bin, Path(folder, "alone"), postgres, s3) as pool:
            start_workers(pool, "small", 2, 32, 1, for_small)
            alone = report("Short, on the small workers alone", run(pool, arguments.short_jobs, 0)[0])
        with start_pool(arguments.bin, Path(folder, "mixed"), postgres, s3) as pool:
            start_workers(pool, "small", 2, 32, 1, for_small)
            start_workers(pool, "large", 3, 64, 2, for_large)
            shorts, bigs = run(pool, arguments.short_jobs, arguments.big_jobs)
            mixed = report("Short, in the whole pool", shorts)
            report("Big, in the whole pool", bigs)
    print(f"\nShort jobs' 95th percentile is {mixed / alone:.2f} times that on the small workers alone.")
    assert all(job["worker"].startswith("large") for job in bigs), "a big job started on a small worker"


if __name__ == "__main__":
    main()
