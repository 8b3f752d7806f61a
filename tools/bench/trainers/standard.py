"""The standard job, as hopd-bench defines it."""

import argparse
import os
import statistics
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hopd._programs import path_of

NODES = 2_449_029
FANOUTS = [15, 10, 5]
BATCH_SIZE = 1024
FEATURES = 100
CLASSES = 47
WIDTH = 256
SIZES = FEATURES, WIDTH, len(FANOUTS), CLASSES  # GraphSAGE's arguments.


def parser(description: str | None, nodes: int = NODES) -> argparse.ArgumentParser:
    flags = argparse.ArgumentParser(description=description)
    flags.add_argument("--nodes", type=int, default=nodes, help="Another size, for a trial run")
    flags.add_argument("--repeats", type=int, default=5)
    return flags


def use_cores(count: int) -> None:
    """A daemon inherits this, so it and its client together have only the cores that a peer has."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:count])
    torch.set_num_threads(count)


def edge_index(nodes: int, *flags: str) -> Tensor:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "edges"
        command = [path_of("hopd-bench"), "--nodes", nodes, "--save-edges", file, *flags]
        subprocess.run([str(word) for word in command], check=True, timeout=600)
        return torch.from_numpy(np.fromfile(file, np.int32).reshape(2, -1))


def arrays(nodes: int) -> dict[str, Tensor]:
    """The arguments for PyG's Data."""
    return {
        "edge_index": edge_index(nodes).long(),
        "x": torch.rand(nodes, FEATURES),
        "y": torch.randint(CLASSES, (nodes,)),
    }


def seeds(nodes: int, batches: int) -> Tensor:
    return torch.randperm(nodes, generator=torch.Generator().manual_seed(1))[: batches * BATCH_SIZE]


def trimmed(model: Any, batch: Any) -> Any:
    return model(
        batch.x,
        batch.edge_index,
        num_sampled_nodes_per_hop=batch.num_sampled_nodes,
        num_sampled_edges_per_hop=batch.num_sampled_edges,
    )


def loss_in_pyg(model: Any, batch: Any) -> Tensor:
    count = batch.batch_size
    return torch.nn.functional.cross_entropy(trimmed(model, batch)[:count], batch.y[:count])


def spread(values: Sequence[float], digits: int = 2) -> str:
    """The median, with the least and the greatest."""
    median, least, most = (f"{f(values):.{digits}f}" for f in (statistics.median, min, max))
    return f"{median} ({least} to {most})"
