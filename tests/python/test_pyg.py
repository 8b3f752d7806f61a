"""hopd.pyg.NeighborLoader, against PyG's own where pyg-lib is installed."""

import copy
import gc
import pickle
import signal
from functools import partial
from itertools import chain

import graphs
import pytest
from graphs import TREE, python
from harness import wait_until

import hopd

torch = pytest.importorskip("torch")
pyg = pytest.importorskip("torch_geometric")

from torch_geometric.data import Data  # noqa: E402

from hopd.pyg import NeighborLoader  # noqa: E402

needs_peer = pytest.mark.skipif(not pyg.typing.WITH_PYG_LIB, reason="no pyg-lib to compare with")
pytestmark = pytest.mark.usefixtures("client")


def data_of(arrays):
    edges, x, y = map(torch.from_numpy, arrays)
    edges = torch.cat([edges, edges.flip(0)], 1)
    weight = torch.rand(edges.size(1), 2, generator=torch.Generator().manual_seed(0))
    return Data(x, edges, weight.bfloat16(), y, train_mask=y == 1, num_classes=int(y.max()) + 1)


@pytest.fixture
def data():
    return data_of(graphs.generated())


def in_order(batch):
    """Every field, with each hop's nodes and edges sorted by id."""
    fields = batch.to_dict()
    for ids, counts, is_ours in [
        (batch.n_id, batch.num_sampled_nodes, batch.is_node_attr),
        (batch.e_id, batch.num_sampled_edges, batch.is_edge_attr),
    ]:
        hops = torch.arange(len(counts)).repeat_interleave(torch.tensor(counts))
        order = (hops * 2**32 + ids).argsort()
        for name, value in batch:
            if torch.is_tensor(value) and name != "input_id" and is_ours(name):
                rows = batch.n_id[value] if name == "edge_index" else value
                fields[name] = rows.index_select(batch.__cat_dim__(name, value), order)
    return fields | {"seeds": batch.n_id[: batch.batch_size]}


def assert_same(ours, theirs):
    assert len(ours) == len(theirs) > 0
    for our, their in zip(ours, theirs, strict=True):
        assert type(our) is type(their)
        torch.testing.assert_close(in_order(our), in_order(their), rtol=0, atol=0)


def contents(batches):
    return [(batch.n_id.tolist(), batch.e_id.tolist()) for batch in batches]


def seeds_of(batches):
    return [batch.n_id[: batch.batch_size].tolist() for batch in batches]


def shuffled(data, **options):
    return NeighborLoader(data, [3, 2], **{"batch_size": 64, "shuffle": True, "seed": 1} | options)


@needs_peer
@pytest.mark.parametrize("dataset", [graphs.generated, graphs.cora, graphs.github])
def test_whole_neighbourhoods_equal_pygs(client, dataset):
    data = data_of(dataset())
    stored = client.load("g", data, overwrite=True)
    some = torch.randperm(data.num_nodes, generator=torch.Generator().manual_seed(1))[:300]
    for hops, seeds in ([-1, -1], some), ([-1], data.train_mask), ([-1], None), ([-1, 0, -1], some):
        options = {"num_neighbors": hops, "input_nodes": seeds, "batch_size": data.num_nodes // 9}
        theirs = list(pyg.loader.NeighborLoader(data, **options))
        assert_same(NeighborLoader(data, **options), theirs)
        for batch in theirs:
            del batch.num_classes
        assert_same(NeighborLoader(stored, **options), theirs)


@needs_peer
def test_odd_attributes_and_later_changes_are_handled_as_by_pyg(data):
    class Own(Data):
        pass

    data = Own(**data.to_dict(), num_nodes=500, batch=torch.zeros(500))
    data.pair_index = data.edge_index.flip(0)
    data.waves = torch.randn(500, dtype=torch.complex64)
    data.older = data.x.numpy().T.copy().T
    data.learnt = torch.rand(500, 2, requires_grad=True)
    loaders = [
        kind(copy.copy(data), [-1, -1], batch_size=200)
        for kind in (NeighborLoader, pyg.loader.NeighborLoader)
    ]
    assert_same(*loaders)
    assert next(iter(loaders[0])).learnt.requires_grad

    for loader in loaders:
        del loader.data.edge_attr
        loader.data.y = data.y + 1
        loader.data.n_id = torch.arange(500) * 2
    assert_same(*loaders)
    passes = [iter(loader) for loader in loaders]
    for _ in range(3):
        assert_same(*([next(each)] for each in passes))
        data.x += 1


@needs_peer
def test_a_sampler_and_input_ids_act_as_in_pyg(data):
    options = {"input_nodes": [9, 8, 7, 6], "input_id": torch.arange(4) * 5, "sampler": [3, 0, 2]}
    ours, theirs = (
        kind(data, [-1], batch_size=2, **options)
        for kind in (NeighborLoader, pyg.loader.NeighborLoader)
    )
    assert_same(ours, theirs)
    assert (ours.dataset, ours.data, ours.batch_size) == (theirs.dataset, data, 2)


def test_every_node_is_visited_even_without_edges():
    data = Data(torch.rand(5, 3), torch.from_numpy(TREE))
    assert seeds_of(NeighborLoader(data, [2], batch_size=2)) == [[0, 1], [2, 3], [4]]
    (batch,) = NeighborLoader(data, [2], torch.arange(5) == 4, batch_size=2)
    assert (batch.n_id.tolist(), batch.input_id.tolist(), batch.edge_index.shape) == (
        [4],
        [4],
        (2, 0),
    )
    assert list(NeighborLoader(data, [2], [])) == []


def test_random_batches_are_real_edges_with_their_own_rows(data):
    train = data.train_mask.nonzero()[:, 0].flip(0)
    for batch in shuffled(
        data, input_nodes=train, transform=lambda batch: batch.update({"seen": True})
    ):
        assert torch.equal(batch.n_id[batch.edge_index], data.edge_index[:, batch.e_id])
        assert torch.equal(batch.x, data.x[batch.n_id])
        assert torch.equal(batch.edge_attr, data.edge_attr[batch.e_id])
        assert torch.equal(train[batch.input_id], batch.n_id[: batch.batch_size])
        assert batch.seen
        assert batch.edge_index[1].bincount().max() == 3


@pytest.mark.parametrize("width", [3, 64, 1001, 70_000])
def test_large_batches_have_their_own_rows_whatever_their_width(width):
    nodes = 12_000_000 // max(width, 12)
    data = Data(torch.randint(256, (nodes, width), dtype=torch.uint8))
    [batch] = NeighborLoader(data, [], batch_size=nodes, shuffle=True, num_workers=3)
    assert torch.equal(batch.x, data.x[batch.n_id])


def test_attrs_choose_what_a_batch_has(client, data):
    graph = client.load("g", data, overwrite=True)
    assert graph.edge_attrs == {"edge_attr": ("bfloat16", (4000, 2))}
    for source in data, graph:
        batch = next(iter(shuffled(source, attrs=["y"])))
        assert ("y" in batch, "x" in batch, "edge_attr" in batch) == (True, False, False)
        assert batch.num_nodes == len(batch.y)
    assert contents(shuffled(graph, input_nodes="train")) == contents(
        shuffled(data, input_nodes=data.train_mask)
    )


def test_each_pass_is_a_new_epoch_that_torchs_seed_decides(data):
    def two_epochs(seed):
        torch.manual_seed(seed)
        loader = shuffled(data, seed=None)
        return contents(loader), contents(loader), loader

    first, second, loader = two_epochs(0)
    assert first != second
    assert (first, second) == two_epochs(0)[:2] != two_epochs(1)[:2]
    loader.set_epoch(1)
    assert contents(loader) == second
    assert sorted(seed for batch in seeds_of(loader) for seed in batch) == list(range(500))


@pytest.mark.parametrize("delivered", [0, 3, 8, 9])
def test_a_state_resumes_exactly(data, delivered):
    """The epoch has 8 batches. Asking for a ninth ends it."""
    reference = shuffled(data)
    epochs = [contents(reference) for _ in range(4)]
    loader = shuffled(data)
    list(loader)
    batches = iter(loader)
    for _ in range(delivered):
        next(batches, None)
    expected = [epochs[1][delivered:], epochs[2]] if delivered <= 8 else epochs[2:]
    for sets_epoch in False, True:
        resumed = shuffled(data, seed=99)
        resumed.load_state_dict(pickle.loads(pickle.dumps(loader.state_dict())))
        if sets_epoch:
            resumed.set_epoch(loader.state_dict()["epoch"])
        assert [contents(resumed), contents(resumed)] == expected


def test_a_state_of_other_batches_starts_its_epoch_again(data, caplog):
    loader, other = shuffled(data), shuffled(data, batch_size=8)
    next(iter(loader))
    other.load_state_dict(loader.state_dict())
    assert "batch_size from 64 to 8, so epoch 0 starts again" in caplog.text
    assert contents(other) == contents(shuffled(data, batch_size=8))


def test_without_a_seed_a_state_still_decides_the_later_epochs(data):
    loader, resumed = shuffled(data, seed=None), shuffled(data, seed=None)
    list(loader)
    resumed.load_state_dict(loader.state_dict())
    assert [contents(resumed) for _ in range(3)] == [contents(loader) for _ in range(3)]


def test_restoring_torchs_generator_resumes_as_in_pyg(data):
    before = torch.manual_seed(0).get_state()
    loader = shuffled(data, seed=None)
    assert torch.equal(torch.get_rng_state(), before)
    list(loader)
    saved, expected = torch.get_rng_state(), [contents(loader) for _ in range(2)]
    torch.manual_seed(0)
    resumed = shuffled(data, seed=None)
    torch.set_rng_state(saved)
    assert [contents(resumed) for _ in range(2)] == expected


def test_a_script_that_seeds_each_epoch_resumes_exactly(data):
    def epoch(loader, number):
        torch.manual_seed(100 + number)
        return contents(loader)

    loader, resumed = shuffled(data, seed=None), shuffled(data, seed=None)
    epoch(loader, 0)
    resumed.load_state_dict(loader.state_dict())
    assert [epoch(resumed, each) for each in (1, 2)] == [epoch(loader, each) for each in (1, 2)]


def test_a_state_leaves_the_scripts_sampler_at_the_epoch_that_it_was_given(data):
    sampler = torch.utils.data.DistributedSampler(range(500), 2, 0)
    loader = NeighborLoader(data, [1], batch_size=50, sampler=sampler)
    sampler.set_epoch(3)
    next(iter(loader))
    state = loader.state_dict()
    for epoch, first in (3, 50), (4, 0):
        sampler.set_epoch(epoch)
        loader.load_state_dict(state)
        assert [*chain(*seeds_of(loader))] == list(sampler)[first:]


@pytest.mark.parametrize("saves", [False, True])
@pytest.mark.parametrize("draws_between", [0, 5])
@pytest.mark.parametrize("generator", [None, torch.Generator()])
def test_seeding_torch_again_repeats_the_passes_as_in_pyg(data, generator, draws_between, saves):
    def two_passes(seed):
        torch.rand(draws_between, generator=(generator or torch).manual_seed(seed))
        first = contents(loader)
        if saves:
            loader.state_dict()
        return first, contents(loader)

    loader = shuffled(data, seed=None, generator=generator)
    first = two_passes(3)
    assert first[0] != first[1]
    assert two_passes(3) == first != two_passes(4)
    loader = shuffled(data, seed=None, generator=generator)
    assert two_passes(3) == first


@pytest.mark.parametrize("drop_last", [False, True])
@pytest.mark.parametrize("even", [False, True])
def test_ranks_share_the_seeds_whatever_their_generators(data, even, drop_last):
    options = {"input_nodes": range(25), "batch_size": 4, "even": even, "drop_last": drop_last}
    loaders = [shuffled(data, **options, seed=None, rank=rank, world_size=3) for rank in range(3)]
    shares = [seeds_of(loader) for loader in loaders]
    counts = [2, 2, 2] if drop_last else [3, 3, 3] if even else [3, 2, 2]
    assert [len(loader) for loader in loaders] == [len(share) for share in shares] == counts
    seen = [seed for share in shares for batch in share for seed in batch]
    assert (len(seen), len(set(seen))) == ((24, 24) if drop_last else (27 if even else 25, 25))


@pytest.mark.parametrize("extra", [lambda it: next(iter(it)), list, lambda it: it.set_epoch(7)])
def test_a_rank_that_is_at_another_epoch_still_takes_its_own_share(data, extra):
    loaders = [shuffled(data, seed=None, rank=rank, world_size=2) for rank in range(2)]
    extra(loaders[0])
    epochs = [[[*chain(*seeds_of(each))] for each in loaders] for _ in range(2)]
    assert [sorted(first + second) for first, second in epochs] == [list(range(500))] * 2
    assert epochs[0][0] != epochs[1][0]


def test_no_seed_is_always_the_one_that_evening_the_shares_drops(data):
    options = {"input_nodes": range(7), "batch_size": 1, "drop_last": True, "world_size": 2}
    loaders = [shuffled(data, **options, rank=rank) for rank in range(2)]
    assert {seed for each in loaders * 9 for [seed] in seeds_of(each)} == set(range(7))


@pytest.mark.parametrize("copies", [True, False])
def test_batches_may_be_kept_edited_left_and_interleaved(data, copies):
    make = partial(shuffled, data, copy=copies)
    kept = list(make())
    expected = contents(kept)
    for batch in make():
        batch.x.zero_()
        batch.n_id.fill_(-1)
    for _ in range(20):
        for _ in make():
            break
    pairs = list(zip(make(), make(seed=2), strict=True))
    assert contents(first for first, _ in pairs) == contents(kept) == expected
    assert all(torch.equal(batch.x, data.x[batch.n_id]) for pair in pairs for batch in pair)
    assert contents(pickle.loads(pickle.dumps(make()))) == expected


def test_loaders_share_one_copy_that_goes_with_them(new_daemon, monkeypatch, data):
    daemon = new_daemon().start("memory.client_results = 4_000_000")
    monkeypatch.setenv("HOPD_RUNTIME_DIR", str(daemon.runtime_dir))
    data.x = torch.rand(500, 500)
    loaders = [shuffled(data, batch_size=8), shuffled(data.clone())]
    assert sum(batch.x.nbytes for batch in list(loaders[0])) > 4_000_000
    assert (daemon.json("status")["graphs_built"], daemon.names()) == (1, [])
    del loaders
    gc.collect()
    wait_until(lambda: daemon.json("status")["host_graph_bytes"]["used"] == 0)


def test_the_loaders_of_a_process_share_a_connection(new_daemon, monkeypatch, data):
    daemon = new_daemon().start()
    monkeypatch.setenv("HOPD_RUNTIME_DIR", str(daemon.runtime_dir))
    loaders = [shuffled(data) for _ in range(300)]
    stored = pickle.dumps(shuffled(loaders[0].node_sampler._source.graph()))
    loaders += [copy.deepcopy(loaders[0]), *(pickle.loads(stored) for _ in range(300))]
    assert len({tuple(next(iter(each)).n_id.tolist()) for each in loaders}) == 1
    wait_until(lambda: daemon.json("status")["clients"] == 2)  # One is hopctl.


def test_an_epoch_carries_on_through_a_restart_of_the_daemon(new_daemon, monkeypatch, data):
    daemon = new_daemon().start()
    monkeypatch.setenv("HOPD_RUNTIME_DIR", str(daemon.runtime_dir))
    expected = contents(shuffled(data, batch_size=2))
    batches = iter(shuffled(data, batch_size=2))
    first = next(batches)
    daemon.stop(signal.SIGKILL)
    daemon.start()
    assert contents([first, *batches]) == expected


def test_a_script_needs_no_daemon_and_may_fork_and_exit_with_batches(no_daemon):
    script = """
        import os, torch
        from torch_geometric.data import Data
        from hopd.pyg import NeighborLoader
        data = Data(torch.rand(5, 3), torch.tensor([[1, 2, 3], [0, 0, 1]]))
        loader = NeighborLoader(data, [2], batch_size=2, num_workers=4, pin_memory=True)
        batches = iter(loader)
        kept = next(batches), next(iter(NeighborLoader(data, [2], copy=False)))
        if os.fork():
            os.wait()
        print([batch.n_id.tolist() for batch in [kept[0], *batches]], len(list(loader)), flush=True)
    """
    assert python(script) == "[[0, 1, 2, 3], [2, 3], [4]] 3\n" * 2


def test_a_forked_child_keeps_a_pinned_batch_and_pins_no_more(client):
    """Shared memory stands in for CUDA's pinned memory, which a child shares too."""
    script = """
        import os, torch
        from torch_geometric.data import Data
        from hopd.pyg import NeighborLoader
        data = Data(torch.ones(5, 3), torch.tensor([[1, 2, 3], [0, 0, 1]]))
        batches = iter(NeighborLoader(data, [2], batch_size=2, pin_memory=True))
        parent = os.getpid()
        torch.cuda.is_available = lambda: True
        torch.cuda._is_in_bad_fork = lambda: os.getpid() != parent
        torch.Tensor.pin_memory = lambda self: self.clone().share_memory_()
        kept = next(batches)
        written, write = os.pipe()
        if os.fork():
            kept.x.zero_()
            os.write(write, b".")
            os.wait()
        else:
            os.read(written, 1)
        print(kept.x.sum().item(), next(batches).x.is_shared(), flush=True)
    """
    assert python(script) == "12.0 False\n0.0 True\n"


@pytest.mark.parametrize(
    ("kind", "words", "options"),
    [
        (
            ValueError,
            "share out a batch_sampler",
            {"batch_sampler": [[0]], "rank": 0, "world_size": 2},
        ),
        (ValueError, "not typed", {"num_neighbors": {"a": [1]}}),
        (
            NotImplementedError,
            "ToSparseTensor",
            {"data": Data(torch.rand(2, 2), adj_t=torch.eye(2))},
        ),
        (TypeError, "no argument 'batchsize'", {"batchsize": 2}),
        (TypeError, "Give a Data", {"data": TREE}),
        (TypeError, "input_nodes holds float32", {"input_nodes": torch.zeros(2)}),
        (TypeError, "seed is 0.5", {"seed": 0.5}),
        (TypeError, "num_neighbors is", {"num_neighbors": 2}),
        (IndexError, "is 500", {"input_nodes": [500]}),
        (ValueError, r"mask of the shape \[500, 10\]", {"input_nodes": torch.ones(500, 10) > 0}),
        (ValueError, "batch_size is 0", {"batch_size": 0}),
        (ValueError, "rank and world_size", {"rank": 0}),
        (ValueError, "same seed", {"rank": 0, "world_size": 2, "generator": torch.Generator()}),
        (ValueError, "rank is 2", {"rank": 2, "world_size": 2}),
        (ValueError, "sampler and shuffle", {"sampler": [0], "shuffle": True}),
        (ValueError, "attribute 'z'. It has 'x'", {"attrs": ["z"]}),
        (ValueError, "device is 'card'", {"device": "card"}),
        (
            ValueError,
            "'x' has 2 rows, but there are 4 nodes",
            {"data": Data(torch.rand(2, 1), torch.from_numpy(TREE), num_nodes=4)},
        ),
        (IndexError, "2 nodes", {"data": Data(torch.rand(2, 1), torch.from_numpy(TREE))}),
    ],
)
def test_what_cannot_be_done_is_refused_at_once(data, kind, words, options):
    with pytest.raises(kind, match=words) as raised:
        NeighborLoader(**{"data": data, "num_neighbors": [2]} | options)
    assert isinstance(raised.value, hopd.Error)
