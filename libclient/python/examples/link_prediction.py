"""Link prediction with PyG. Only the loader's import differs from a script without hopd."""

import argparse
from pathlib import Path

import citations
import torch
from torch_geometric.data import Data
from torch_geometric.nn import GraphSAGE
from torch_geometric.transforms import RandomLinkSplit

from hopd.pyg import LinkNeighborLoader  # Was: from torch_geometric.loader import ...


def area_under_curve(scores: torch.Tensor, labels: torch.Tensor) -> float:
    """The chance that a link scores above a pair that is none."""
    return float((scores[labels == 1, None] > scores[None, labels == 0]).float().mean())


def train(data: Data, epochs: int, device: str) -> float:
    """Returns the area under the ROC curve, on links that were held out."""
    split = RandomLinkSplit(
        0, 0.1, is_undirected=True, add_negative_train_samples=False, disjoint_train_ratio=0.3
    )
    seen, _, held_out = split(data)
    loader = LinkNeighborLoader(
        seen, [10, 5], seen.edge_label_index, neg_sampling="binary", batch_size=256, shuffle=True
    )
    model = GraphSAGE(-1, 64, 2, 32).to(device)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)

    def predict(batch: Data) -> tuple[torch.Tensor, torch.Tensor]:
        batch = batch.to(device)
        sources, targets = model(batch.x, batch.edge_index)[batch.edge_label_index]
        return (sources * targets).sum(1), batch.edge_label

    for _ in range(epochs):
        for batch in loader:
            optimizer.zero_grad()
            loss = torch.nn.functional.binary_cross_entropy_with_logits(*predict(batch))
            torch.autograd.backward(loss)
            optimizer.step()

    links = held_out.edge_label_index, held_out.edge_label
    with torch.no_grad():
        predicted = map(predict, LinkNeighborLoader(held_out, [-1, -1], *links, batch_size=1024))
        scores, labels = (torch.cat(each) for each in zip(*predicted, strict=True))
    return area_under_curve(scores, labels)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cora", type=Path, help="Cora's folder; by default a graph is generated")
    parser.add_argument("--epochs", type=int, default=5)
    arguments = parser.parse_args()
    device = "cuda" if torch.cuda.is_available() else "cpu"
    data = Data(**citations.load(arguments.cora)._asdict())
    print(f"AUC {train(data, arguments.epochs, device):.3f} on {device}")
