"""Loading a CSV file of edges with hopctl, beside pandas.read_csv only parsing it."""

import argparse
import re
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas
import standard

import hopd
from hopd._programs import path_of

EDGES_A_NODE = 40
ROWS_AT_A_TIME = 1_000_000
SECONDS_TO_WAIT = 600


def write_edges(file: Path, edges: int) -> None:
    """Writes the edges in random order, which is the slowest to load."""
    random = np.random.default_rng(1)
    with file.open("w") as text:
        text.write("src,dst\n")
        for done in range(0, edges, ROWS_AT_A_TIME):
            rows = min(ROWS_AT_A_TIME, edges - done)
            ends = random.integers(edges // EDGES_A_NODE, size=2 * rows).tolist()
            text.write("%d,%d\n" * rows % tuple(ends))


def peak_bytes(pid: int) -> int:
    """Returns peak RSS, or 0 once the process has ended. getrusage would count inherited pages."""
    status = Path(f"/proc/{pid}/status").read_text()
    return sum(int(each) << 10 for each in re.findall(r"^VmHWM:\s+(\d+)", status, re.MULTILINE))


def load(file: Path, edges: int) -> tuple[float, int]:
    """Seconds until the graph is stored and served, and both processes' peaks together."""
    with hopd.start("cpu") as client:
        start = time.perf_counter()
        peak = 0
        command = [str(path_of("hopctl")), "load", "text", str(file)]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as ctl:
            while ctl.poll() is None:
                peak = max(peak, peak_bytes(ctl.pid))
                if time.perf_counter() - start > SECONDS_TO_WAIT:
                    ctl.kill()
                time.sleep(0.005)
        seconds = time.perf_counter() - start
        assert client.graph("text").num_edges == edges
        return seconds, peak + peak_bytes(client.status()["pid"])


def parse(file: Path, edges: int) -> float:
    start = time.perf_counter()
    assert len(pandas.read_csv(file)) == edges
    return time.perf_counter() - start


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("--edges", type=int, nargs="+", default=[10_000_000, 100_000_000])
    flags.add_argument("--repeats", type=int, default=3)
    arguments = flags.parse_args()
    for edges in arguments.edges:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder) / "edges.csv"
            write_edges(file, edges)
            runs = [(parse(file, edges), *load(file, edges)) for _ in range(arguments.repeats)]
        parsing, loading, peaks = zip(*runs, strict=True)
        ratios = [ours / theirs for theirs, ours, _ in runs]
        print(
            f"{edges:,} edges: pandas {standard.spread(parsing)} s, "
            f"hopctl {standard.spread(loading)} s, {standard.spread(ratios)} times as long; "
            f"peak {max(peaks) / 2**20:,.0f} MiB"
        )


if __name__ == "__main__":
    main()
