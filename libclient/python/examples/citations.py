"""The examples' data: Cora, or a generated graph like it."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

CLASSES = 7


class Citations(NamedTuple):
    edge_index: Tensor  # Each citation, both ways.
    x: Tensor
    y: Tensor
    train_mask: Tensor


def load(cora: Path | None) -> Citations:
    """`cora` is a folder with cora.cites and cora.content, as LINQS publishes them."""
    random = np.random.default_rng(0)
    if cora is None:
        y = np.arange(2800) % CLASSES
        x = random.normal(np.eye(CLASSES, 32)[y], 1)
        targets = random.integers(len(y), size=8000)
        alike = (targets + CLASSES * random.integers(400, size=8000)) % len(y)
        ends = np.stack([np.where(random.random(8000) < 0.8, alike, alike[::-1]), targets])
    else:
        papers = np.loadtxt(next(cora.glob("cora.content*")), dtype=str)
        x = papers[:, 1:-1] == "1"
        y = np.unique(papers[:, -1], return_inverse=True)[1]
        number = {paper: i for i, paper in enumerate(papers[:, 0])}
        ends = np.vectorize(number.get)(np.loadtxt(cora / "cora.cites", dtype=str)).T
    return Citations(
        torch.from_numpy(np.unique(np.hstack([ends, ends[::-1]]), axis=1)).contiguous(),
        torch.from_numpy(x).float(),
        torch.from_numpy(y),
        torch.from_numpy(random.random(len(y)) < 0.4),
    )
