"""A Lightning script in which only the loader's import is hopd's. Run, it trains on two ranks.

Usage: lightning_script.py FOLDER
"""

import json
import sys
import warnings
from collections import defaultdict
from pathlib import Path

import lightning
import torch
from torch_geometric.data import Data
from torch_geometric.data.lightning import LightningNodeData

from hopd.pyg import LinkNeighborLoader, NeighborLoader, NeighborSampler


def graph(nodes=100):
    random = torch.Generator().manual_seed(0)
    edges = torch.randint(nodes, (2, 10 * nodes), generator=random)
    return Data(torch.rand(nodes, 4, generator=random), edges)


class Recorder(lightning.LightningModule):
    """Keeps each batch's epoch, inputs and nodes, by stage."""

    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(4, 1)
        self.seen = defaultdict(list)

    def seeds(self, stage, epoch=None):
        return [seed for at, own, _ in self.seen[stage] if epoch in (None, at) for seed in own]

    def step(self, stage, batch):
        if not self.trainer.sanity_checking:
            fields = self.current_epoch, batch.input_id.tolist(), batch.n_id.tolist()
            self.seen[stage].append(fields)
        return self.layer(batch.x).sum()

    def training_step(self, batch):
        return self.step("train", batch)

    def validation_step(self, batch):
        return self.step("validate", batch)

    def test_step(self, batch):
        return self.step("test", batch)

    def predict_step(self, batch):
        return self.step("predict", batch)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.01)


def trainer(**options):
    quiet = ["logger", "enable_progress_bar", "enable_model_summary"]
    defaults = {"accelerator": "cpu", "enable_checkpointing": "callbacks" in options}
    return lightning.Trainer(**dict.fromkeys(quiet, False) | defaults | options)


def fit(model, loader, checkpoint=None, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Lightning gives much advice.
        trainer(**options).fit(model, loader, ckpt_path=checkpoint)


class InHooks(lightning.LightningDataModule):
    def train_dataloader(self):
        return NeighborLoader(graph(), [3], batch_size=16, shuffle=True)


def run_on_two_ranks(folder):
    def on_two():
        return trainer(devices=2, strategy="ddp", max_epochs=2)

    runs = defaultdict(Recorder)
    shuffled = NeighborLoader(graph(), [3], batch_size=16, shuffle=True)
    in_order = NeighborLoader(graph(), [3], batch_size=16)
    first = on_two()
    first.fit(runs["given"], shuffled, in_order)
    first.test(runs["given"], in_order)
    first.predict(runs["given"], in_order)
    on_two().fit(runs["in hooks"], InHooks())
    data = graph()
    links = LinkNeighborLoader(data, [0], data.edge_index[:, :100], neg_sampling="binary", seed=1)
    on_two().fit(runs["links"], links)
    share = {"rank": first.global_rank, "world_size": 2, "batch_size": 16}
    on_two().fit(runs["own shares"], NeighborLoader(graph(), [3], shuffle=True, **share))
    on_two().predict(runs["own shares"], NeighborLoader(graph(), [3], **share))
    module = LightningNodeData(data, node_sampler=NeighborSampler(data, [3]), batch_size=16)
    on_two().fit(runs["data module"], module)
    seen = {name: model.seen for name, model in runs.items()}
    (folder / f"{first.global_rank}.json").write_text(json.dumps(seen))


if __name__ == "__main__":
    run_on_two_ranks(Path(sys.argv[1]))
