"""On the CPU: four trainers on one daemon, beside four PyG loaders that each load the data."""

import multiprocessing
import re
import tempfile
import time
from multiprocessing.synchronize import Barrier
from pathlib import Path
from typing import Any

import standard
import torch
import torch_geometric.loader
from torch_geometric.data import Data

import hopd
import hopd.pyg

TRAINERS = 4
BATCHES = 8
SECONDS_TO_WAIT = 600


def read_data(file: Path) -> Data:
    return Data(**torch.load(file))


def trainer(file: Path | None, step: Barrier) -> None:
    torch.set_num_threads(1)
    step.wait()  # Imports are done.
    step.wait()
    options: dict[str, Any] = {"batch_size": standard.BATCH_SIZE, "shuffle": True}
    if file is None:
        loader = hopd.pyg.NeighborLoader(
            hopd.connect().graph("standard"), standard.FANOUTS, **options
        )
    else:
        loader = torch_geometric.loader.NeighborLoader(read_data(file), standard.FANOUTS, **options)
    batches = iter(loader)
    held = next(batches)
    step.wait()
    for _, held in zip(range(BATCHES), batches, strict=False):
        assert held.x.shape[1] == standard.FEATURES
    step.wait()
    step.wait()  # The parent has measured this process's memory.


def gibibytes(pids: list[int]) -> float:
    """Returns the processes' total memory, counting each shared page once."""
    texts = (Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in pids)
    return sum(int(re.findall(r"^Pss: +(\d+)", text, re.MULTILINE)[0]) for text in texts) / 2**20


def run_trainers(name: str, file: Path | None, daemon: list[int]) -> None:
    context = multiprocessing.get_context("spawn")
    step = context.Barrier(TRAINERS + 1, timeout=SECONDS_TO_WAIT)
    trainers = [
        context.Process(target=trainer, args=(file, step), daemon=True) for _ in range(TRAINERS)
    ]
    for each in trainers:
        each.start()
    pids = [each.pid or 0 for each in trainers]
    step.wait()
    imported = gibibytes(pids)
    start = time.perf_counter()
    step.wait()
    step.wait()
    seconds = time.perf_counter() - start
    step.wait()
    total = gibibytes(pids + daemon)
    step.wait()
    for each in trainers:
        each.join(SECONDS_TO_WAIT)
    print(
        f"{name:5} {total:.2f} GiB in all, {total - imported:.2f} beyond the imports; "
        f"{seconds:.2f} s until all have a batch"
    )


def main() -> None:
    nodes = standard.parser(__doc__, standard.NODES // 4).parse_args().nodes
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "data.pt"
        arrays = standard.arrays(nodes)
        torch.save(arrays, file)
        run_trainers("PyG", file, [])
        with hopd.start("cpu") as client:
            start = time.perf_counter()
            graph = client.load("standard", read_data(file))
            seconds = time.perf_counter() - start
            run_trainers("hopd", None, [client.status()["pid"]])
            held = client.status()["host_graph_bytes"]["used"]
    assert held == graph.info()["host_bytes"]
    print(
        f"The daemon's one copy is {held / 2**30:.2f} GiB, and took {seconds:.2f} s to load, once."
    )


if __name__ == "__main__":
    main()
