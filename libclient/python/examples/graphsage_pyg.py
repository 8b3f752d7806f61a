"""GraphSAGE with PyG. Only the loader's import differs from a script that does without hopd."""

import argparse
from pathlib import Path
from typing import Any

import citations
import torch
from torch_geometric.data import Data
from torch_geometric.nn import GraphSAGE

from hopd.pyg import NeighborLoader  # Was: from torch_geometric.loader import NeighborLoader


def train(data: Any, train_mask: torch.Tensor, epochs: int, device: str) -> float:
    """Returns the accuracy on the other nodes."""
    loader = NeighborLoader(data, [10, 10], input_nodes=train_mask, batch_size=128, shuffle=True)
    model = GraphSAGE(-1, 64, 2, citations.CLASSES, dropout=0.5).to(device)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01, weight_decay=5e-4)

    def predict(batch: Data) -> tuple[torch.Tensor, torch.Tensor]:
        batch = batch.to(device)
        return model(batch.x, batch.edge_index)[: batch.batch_size], batch.y[: batch.batch_size]

    for _ in range(epochs):
        for batch in loader:
            optimizer.zero_grad()
            torch.autograd.backward(torch.nn.functional.cross_entropy(*predict(batch)))
            optimizer.step()

    model.eval()
    right = 0
    with torch.no_grad():
        for batch in NeighborLoader(data, [-1, -1], input_nodes=~train_mask, batch_size=1024):
            scores, labels = predict(batch)
            right += int((scores.argmax(1) == labels).sum())
    return right / int((~train_mask).sum())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cora", type=Path, help="Cora's folder; by default a graph is generated")
    parser.add_argument("--epochs", type=int, default=5)
    arguments = parser.parse_args()
    device = "cuda" if torch.cuda.is_available() else "cpu"
    data = Data(**citations.load(arguments.cora)._asdict())
    print(f"accuracy {train(data, data.train_mask, arguments.epochs, device):.3f} on {device}")
