#!/usr/bin/env python3
"""Times the server through its API: one tiny job at a time, and then a full queue while the API is in use."""

import argparse
import itertools
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "server"))
from harness import Server, User

SUBMITTERS = 4
# Between the calls that are timed while the queue drains.
PAUSE = 0.02


def percentiles(seconds: list[float]) -> str:
    cuts = statistics.quantiles(seconds, n=100, method="inclusive")
    figures = (
        f"median {cuts[49] * 1e3:.1f} ms, 99th percentile {cuts[98] * 1e3:.1f} ms, most {max(seconds) * 1e3:.1f} ms"
    )
    return f"{figures} ({len(seconds)} times)"


def round_trip(user: User, workflow: str) -> float:
    started = time.perf_counter()
    output = user.output(user.run(workflow))
    seconds = time.perf_counter() - started
    assert output == b"n,word\n1,oak\n"
    time.sleep(0.1)
    return seconds


def submit(user: User, workflow: str, jobs: int) -> list[tuple[str, float]]:
    submitted = []
    for _ in range(jobs):
        started = time.perf_counter()
        submitted.append((user.start(workflow), time.perf_counter() - started))
    return submitted


def full_queue(server: Server, user: User, workflow: str, jobs: int) -> None:
    calls: list[float] = []
    submitters = [User(server.address, user.account) for _ in range(SUBMITTERS)]
    with ThreadPoolExecutor(SUBMITTERS) as pool:
        batches = pool.map(lambda submitter: submit(submitter, workflow, jobs // SUBMITTERS), submitters)
        ids, submissions = zip(*itertools.chain.from_iterable(batches), strict=True)
    queued = len(user.get("/v3/jobs?status=Queued"))
    paths = ["/v3/jobs/{}", "/v3/jobs/{}/messages", "/v3/workflows", f"/v3/workflows/{workflow}/jobs?limit=100"]
    for job, path in zip(itertools.cycle(ids[::7]), itertools.cycle(paths)):
        started = time.perf_counter()
        user.get(path.format(job))
        calls.append(time.perf_counter() - started)
        time.sleep(PAUSE)
        if len(calls) % 20 == 0 and not user.get("/v3/jobs?status=Queued&limit=1"):
            break
    ended = [user.wait(job) for job in ids]
    assert all(job["disposition"] == "Success" for job in ended)
    first = datetime.fromisoformat(min(job["createDate"] for job in ended))
    seconds = (max(datetime.fromisoformat(job["endDate"]) for job in ended) - first).total_seconds()
    print(f"{len(ids)} jobs ({queued} waiting at once) took {seconds:.1f} s: {len(ids) / seconds:.1f} a second")
    print("  submitting:", percentiles(list(submissions)))
    print("  other calls:", percentiles(calls))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", default="target/release/sluicebox")
    parser.add_argument("--jobs", type=int, default=1000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Server(arguments.bin, Path(folder)) as server:
        user = server.add("artisan")
        workflow = user.publish("tiny.yaml")
        print(f"The first job: {round_trip(user, workflow) * 1e3:.0f} ms")
        print("Submission to downloaded result:", percentiles([round_trip(user, workflow) for _ in range(100)]))
        full_queue(server, user, workflow, arguments.jobs)


if __name__ == "__main__":
    main()
