"""Features on disk, beside threads that gather the same rows from a memory-mapped file.

The first run writes the data to FOLDER. Make the second under a memory limit, with TMPDIR on the
same disk.
"""

import argparse
import mmap
import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import standard
from numpy.typing import NDArray

import hopd

NODES = 40_000_000  # Their features take 16 GB.
THREADS = 16
MAPPED_BATCHES = 8  # The first half of them already fills the limit with cached pages.
ROWS_AT_A_TIME = 1 << 18


def rows_of(nodes: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(nodes[:, None] % 65_521 + np.arange(standard.FEATURES), np.float32)


def write_data(folder: Path, nodes: int) -> None:
    folder.mkdir()
    np.save(folder / "edges.npy", standard.edge_index(nodes, "--sparse"))
    with (folder / "x").open("wb") as file:
        for first in range(0, nodes, ROWS_AT_A_TIME):
            rows_of(np.arange(first, min(first + ROWS_AT_A_TIME, nodes))).tofile(file)


def map_features(folder: Path, advice: int) -> NDArray[Any]:
    """Drops the file's cached pages first: they may be charged to another cgroup."""
    with (folder / "x").open("rb") as file:
        os.fsync(file)
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        mapping = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
    mapping.madvise(advice)
    return np.frombuffer(mapping, np.float32).reshape(-1, standard.FEATURES)


def time_hopd(arguments: argparse.Namespace) -> tuple[float, list[NDArray[Any]]]:
    """Returns the seconds a batch in the second half of the stream, and all batches' nodes."""
    with hopd.start(arguments.device) as client:
        start = time.perf_counter()
        graph = client.load(
            "large",
            np.load(arguments.folder / "edges.npy", mmap_mode="r"),
            features=map_features(arguments.folder, mmap.MADV_SEQUENTIAL),
        )
        print(f"loaded in {time.perf_counter() - start:.0f} s", flush=True)
        seeds = np.random.default_rng(1).integers(
            graph.num_nodes, size=2 * arguments.batches * standard.BATCH_SIZE
        )
        nodes = []
        for half in np.split(seeds, 2):
            start = time.perf_counter()
            for batch in graph.stream(half, standard.FANOUTS, attrs=["x"], device=arguments.device):
                nodes.append(np.array(batch.node))
            seconds = time.perf_counter() - start
        assert np.array_equal(batch.node_attrs["x"], rows_of(nodes[-1]))
        x = client.graph("large").info()["node_attrs"]["x"]
        print(f"{x['reads']:,} reads took {x['disk_rows']:,} rows from disk", flush=True)
    return seconds / arguments.batches, nodes


def time_mapping(folder: Path, nodes: list[NDArray[Any]]) -> float:
    """As `time_hopd`, but the sampling is free, and the whole limit is there to cache pages."""
    x = map_features(folder, mmap.MADV_RANDOM)
    with ThreadPoolExecutor(THREADS) as threads:
        for half in nodes[: len(nodes) // 2], nodes[len(nodes) // 2 :]:
            start = time.perf_counter()
            for batch in half:
                pieces = np.array_split(np.sort(batch), THREADS)
                list(threads.map(lambda piece: x.take(piece, 0), pieces))
    return (time.perf_counter() - start) / len(half)


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("folder", type=Path)
    flags.add_argument("--nodes", type=int, default=NODES)
    flags.add_argument("--batches", type=int, default=48, help="To warm up, and again to time")
    flags.add_argument("--device", default="cuda")
    arguments = flags.parse_args()
    if not arguments.folder.exists():
        write_data(arguments.folder, arguments.nodes)
        return
    ours, nodes = time_hopd(arguments)
    print(f"{np.mean([len(each) for each in nodes]):,.0f} rows a batch: {ours:.2f} s", flush=True)
    theirs = time_mapping(arguments.folder, nodes[-MAPPED_BATCHES:])
    print(f"{THREADS} threads on a mapping: {theirs:.2f} s, or {theirs / ours:.2f} times as long")


if __name__ == "__main__":
    main()
