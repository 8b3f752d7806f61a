"""The loaders under real Lightning."""

import json
import os
import sys

import pytest
from harness import HANG, run

torch = pytest.importorskip("torch")
lightning = pytest.importorskip("lightning")

import lightning_script  # noqa: E402
from lightning.pytorch.callbacks import ModelCheckpoint  # noqa: E402
from lightning_script import Recorder, fit, graph, trainer  # noqa: E402

from hopd.pyg import NeighborLoader  # noqa: E402

pytestmark = [pytest.mark.usefixtures("client"), pytest.mark.filterwarnings("ignore")]

EVERY_SEED = list(range(100))


def test_two_ddp_ranks_share_no_seed_and_miss_none(tmp_path):
    loopback = os.environ | {"MASTER_ADDR": "127.0.0.1"}
    result = run(
        sys.executable, lightning_script.__file__, tmp_path, timeout=4 * HANG, env=loopback
    )
    assert result.returncode == 0, result.stderr
    ranks = [json.loads((tmp_path / f"{rank}.json").read_text()) for rank in range(2)]
    assert {name: sorted(stages) for name, stages in ranks[0].items()} == {
        "given": ["predict", "test", "train", "validate"],
        "in hooks": ["train"],
        "links": ["train"],
        "own shares": ["predict", "train"],
        "data module": ["train"],
    }

    def shares(name, stage, epoch):
        batches = (rank[name][stage] for rank in ranks)
        return [[seed for at, own, _ in each if at == epoch for seed in own] for each in batches]

    for name, stages in ranks[0].items():
        for stage, batches in stages.items():
            for epoch in {each[0] for each in batches}:
                first, second = shares(name, stage, epoch)
                assert (len(first), sorted(first + second)) == (50, EVERY_SEED), (name, stage)
        assert shares(name, "train", 0) != shares(name, "train", 1), name

    # Each link has a batch of its own, whose other nodes are its negative's ends.
    edges = graph().edge_index
    negatives = (
        [set(nodes) - set(edges[:, link].tolist()) for _, [link], nodes in rank["links"]["train"]]
        for rank in ranks
    )
    assert sum(first == second for first, second in zip(*negatives, strict=True)) < 5


@pytest.mark.parametrize("is_stored", [False, True])
def test_every_stage_runs_in_one_process(client, is_stored):
    data = client.load("g", graph(), temporary=True) if is_stored else graph()
    loader, model = NeighborLoader(data, [3], batch_size=16, attrs=iter(["x"])), Recorder()
    for stage in "validate", "test", "predict":
        getattr(trainer(), stage)(model, loader)
        assert model.seeds(stage) == EVERY_SEED


def interrupted(folder, steps, make_loader, make_next, **saving):
    """What a run that resumes after so many steps trains on, until the third epoch ends."""
    saving = saving or {"every_n_train_steps": steps}
    callback = ModelCheckpoint(folder, save_top_k=-1, filename="{step}", **saving)
    whole, resumed = Recorder(), Recorder()
    fit(whole, make_loader(), max_epochs=3, callbacks=[callback])
    fit(resumed, make_next(), folder / f"step={steps}.ckpt", max_epochs=3)
    return whole, resumed


@pytest.mark.parametrize(
    ("steps", "saving"), [(3, {}), (7, {}), (7, {"every_n_epochs": 1}), (9, {})]
)
def test_a_checkpoint_resumes_with_the_same_batches(tmp_path, steps, saving):
    def loader():
        # Between epochs Lightning restores no loader's state, so only a given seed is the same.
        return NeighborLoader(graph(), [3], batch_size=16, shuffle=True, seed=1 if saving else None)

    whole, resumed = interrupted(tmp_path, steps, loader, loader, **saving)
    assert len(whole.seen["train"]) == 21
    assert resumed.seen["train"] == whole.seen["train"][steps:]


def test_a_sampler_that_knows_no_epoch_loses_none_on_resuming(tmp_path):
    def loader():
        sampler = torch.utils.data.SubsetRandomSampler(EVERY_SEED)
        return NeighborLoader(graph(), [3], batch_size=16, sampler=sampler)

    _, resumed = interrupted(tmp_path, 7, loader, loader)
    assert [sorted(resumed.seeds("train", epoch)) for epoch in (1, 2)] == [EVERY_SEED] * 2


@pytest.mark.parametrize("steps", [3, 7])
@pytest.mark.parametrize(("nodes", "batch_size"), [(120, 16), (100, 10)])
def test_training_goes_on_after_the_graph_or_the_batches_change(tmp_path, steps, nodes, batch_size):
    _, resumed = interrupted(
        tmp_path,
        steps,
        lambda: NeighborLoader(graph(), [3], batch_size=16, shuffle=True),
        lambda: NeighborLoader(graph(nodes), [3], batch_size=batch_size, shuffle=True),
    )
    assert sorted(resumed.seeds("train", 2)) == list(range(nodes))
