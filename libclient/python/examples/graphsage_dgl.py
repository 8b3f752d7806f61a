"""GraphSAGE with DGL. Only the loader's import differs from a script that does without hopd."""

import argparse
from pathlib import Path
from typing import Any

import citations
import dgl
import torch
from dgl.nn import SAGEConv

from hopd.dgl import DataLoader, NeighborSampler  # Was: from dgl.dataloading import ...


def train(graph: Any, epochs: int) -> float:
    """Returns the accuracy on the nodes that it did not train on."""
    mask = graph.ndata["train_mask"]
    sampler = NeighborSampler([10, 10])
    loader = DataLoader(graph, mask.nonzero()[:, 0], sampler, batch_size=128, shuffle=True)
    first = SAGEConv(graph.ndata["feat"].shape[1], 64, "mean", activation=torch.relu)
    second = SAGEConv(64, citations.CLASSES, "mean", feat_drop=0.5)
    model = torch.nn.ModuleList([first, second])
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01, weight_decay=5e-4)

    def predict(blocks: list[Any]) -> tuple[torch.Tensor, torch.Tensor]:
        hidden = first(blocks[0], blocks[0].srcdata["feat"])
        return second(blocks[1], hidden), blocks[-1].dstdata["label"]

    for _ in range(epochs):
        for _inputs, _outputs, blocks in loader:
            optimizer.zero_grad()
            torch.autograd.backward(torch.nn.functional.cross_entropy(*predict(blocks)))
            optimizer.step()

    model.eval()
    right = 0
    others = (~mask).nonzero()[:, 0]
    with torch.no_grad():
        for *_, blocks in DataLoader(graph, others, NeighborSampler([-1, -1]), batch_size=1024):
            scores, labels = predict(blocks)
            right += int((scores.argmax(1) == labels).sum())
    return right / len(others)


def graph_of(data: citations.Citations) -> Any:
    graph = dgl.graph(tuple(data.edge_index), num_nodes=len(data.x))
    graph.ndata.update({"feat": data.x, "label": data.y, "train_mask": data.train_mask})
    return graph


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cora", type=Path, help="Cora's folder; by default a graph is generated")
    parser.add_argument("--epochs", type=int, default=5)
    arguments = parser.parse_args()
    print(f"accuracy {train(graph_of(citations.load(arguments.cora)), arguments.epochs):.3f}")
