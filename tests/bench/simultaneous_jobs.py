#!/usr/bin/env python3
"""Queues 20 each of the Prep & Blend, Spatial and Predictive examples, and runs them so many at a time."""

import argparse
import io
import statistics
import sys
import tempfile
import zipfile
from pathlib import Path

sys.path[:0] = [str(Path(__file__).resolve().parents[1] / folder) for folder in ("cluster", "server")]
from harness import Server
from pool import seconds_between

EXAMPLES = [
    Path(__file__).resolve().parents[2] / "examples" / name for name in ("prep-and-blend", "spatial", "predictive")
]


def package(example: Path) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for file in filter(Path.is_file, example.iterdir()):
            archive.write(file, file.name)
    return content.getvalue()


def study(program: str, setting: str, each: int) -> tuple[float, float, float]:
    """A job's mean run time, its mean time from submission to its end, and the time until all have ended."""
    options = [] if setting == "automatic" else ["--jobs", setting]
    with tempfile.TemporaryDirectory() as folder, Server(program, Path(folder), *options) as server:
        user = server.add("artisan")
        workflows = [
            user.upload("/v3/workflows", f"{example.name}.yxzp", package(example)).json() for example in EXAMPLES
        ]
        # A first run may have to compile its tools.
        for workflow in workflows:
            user.run(workflow)
        jobs = [user.wait(job) for job in [user.start(workflow) for workflow in workflows * each]]
    assert all(job["disposition"] == "Success" for job in jobs), "a job failed"
    return (
        statistics.mean(seconds_between(job, "startDate", "endDate") for job in jobs),
        statistics.mean(seconds_between(job, "createDate", "endDate") for job in jobs),
        max(seconds_between(job | {"first": jobs[0]["createDate"]}, "first", "endDate") for job in jobs),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", default="target/release/sluicebox")
    parser.add_argument("--each", type=int, default=20)
    parser.add_argument("settings", nargs="*", default=[*"123456", "automatic"])
    arguments = parser.parse_args()
    print("| Simultaneous jobs | Mean run, s | Mean from submission, s | Total, s |\n" + "|---" * 4 + "|")
    totals = {}
    for setting in arguments.settings:
        run, turnaround, totals[setting] = study(arguments.bin, setting, arguments.each)
        print(f"| {setting} | {run:.2f} | {turnaround:.1f} | {totals[setting]:.1f} |", flush=True)
    if (automatic := totals.pop("automatic", None)) and totals:
        print(
            f"\nThe automatic setting takes {automatic / min(totals.values()):.2f} times as long as the best fixed one."
        )


if __name__ == "__main__":
    main()
