"""hopd.dgl, against DGL's own loader. `tools/dev dgl` runs it."""

import importlib
import statistics
import sys

import graphs
import pytest
from graphs import BENCHMARKS, EXAMPLES, python
from harness import public_data, run

dgl = pytest.importorskip("dgl", reason="no DGL; 'tools/dev dgl' has it")

import torch  # noqa: E402

from hopd.dgl import (  # noqa: E402
    DataLoader,
    MultiLayerFullNeighborSampler,
    NeighborSampler,
    as_edge_prediction_sampler,
    negative_sampler,
)

pytestmark = [
    pytest.mark.usefixtures("client"),
    pytest.mark.filterwarnings("ignore::dgl.base.DGLWarning"),
]


def graph_of(arrays):
    edges, x, y = map(torch.from_numpy, arrays)
    graph = dgl.graph(tuple(torch.cat([edges, edges.flip(0)], 1)), num_nodes=len(x))
    graph.ndata.update({"feat": x, "label": y, "train_mask": y == 1})
    graph.edata["feat"] = torch.rand(graph.num_edges(), 2).half()
    return graph


@pytest.fixture
def graph():
    return graph_of(graphs.generated())


def in_order(block):
    """Every field, sorted by id."""
    fields = {
        "ends": torch.stack(
            [
                block.srcdata[dgl.NID][block.edges()[0].long()],
                block.dstdata[dgl.NID][block.edges()[1].long()],
            ],
            1,
        )[block.edata[dgl.EID].argsort()]
    }
    for side, frame in ("src", block.srcdata), ("dst", block.dstdata), ("edge", block.edata):
        order = frame[dgl.NID].argsort()
        fields |= {f"{side} {name}": rows[order] for name, rows in frame.items()}
    return fields


def assert_same(ours, theirs):
    assert len(ours) == len(theirs) > 0
    for (inputs, outputs, blocks), (_, their_outputs, their_blocks) in zip(
        ours, theirs, strict=True
    ):
        torch.testing.assert_close(outputs, their_outputs)
        assert torch.equal(inputs, blocks[0].srcdata[dgl.NID])
        for block, their in zip(blocks, their_blocks, strict=True):
            assert (block.is_block, block.idtype, block.canonical_etypes) == (
                True,
                their.idtype,
                their.canonical_etypes,
            )
            torch.testing.assert_close(in_order(block), in_order(their), rtol=0, atol=0)
        targets = [block.dstdata[dgl.NID].tolist() for block in blocks]
        sources = [block.srcdata[dgl.NID].tolist() for block in blocks]
        assert targets == [*sources[1:], outputs.tolist()]
        assert all(each[: len(own)] == own for each, own in zip(sources, targets, strict=True))


def edge_ids(loader):
    return [[block.edata[dgl.EID].tolist() for block in blocks] for *_, blocks in loader]


@pytest.mark.parametrize("dataset", [graphs.generated, graphs.cora, graphs.github])
def test_whole_neighbourhoods_equal_dgls(client, dataset):
    graph = graph_of(dataset())
    stored = client.load("g", graph, overwrite=True)
    some = torch.randperm(graph.num_nodes(), generator=torch.Generator().manual_seed(1))[:300]
    for fanouts, seeds in ([-1, -1], some), ([-1], graph.nodes()), ([0, -1], some):
        size = graph.num_nodes() // 9
        sampler = dgl.dataloading.NeighborSampler(fanouts, fused=0 not in fanouts)
        theirs = list(dgl.dataloading.DataLoader(graph, seeds, sampler, batch_size=size))
        for source in graph, stored:
            assert_same(
                DataLoader(source, seeds, NeighborSampler(fanouts), batch_size=size), theirs
            )


@pytest.fixture
def shop():
    buys = tuple(torch.from_numpy(graphs.random_edges(60, 300)) // torch.tensor([[1], [2]]))
    follows = tuple(torch.from_numpy(graphs.random_edges(60, 90, 1)))
    shop = dgl.heterograph(
        {
            ("user", "buys", "item"): buys,
            ("item", "sold", "user"): buys[::-1],
            ("user", "follows", "user"): follows,
        }
    )
    shop.nodes["item"].data["feat"] = torch.rand(30, 2)
    shop.edges["buys"].data["price"] = torch.rand(300)
    return shop


def typed_in_order(graph):
    """Each type's rows and each relation's edges, sorted by id."""
    fields = {}
    for side, nodes in ("src", graph.srcnodes), ("dst", graph.dstnodes):
        for name in graph.srctypes:
            order = nodes[name].data[dgl.NID].argsort()
            fields |= {(side, name, key): rows[order] for key, rows in nodes[name].data.items()}
    for etype in graph.canonical_etypes:
        if graph.num_edges(etype) > 0:
            order = graph.edges[etype].data[dgl.EID].argsort()
            fields |= {(etype, key): rows[order] for key, rows in graph.edges[etype].data.items()}
            sources, targets = graph.edges(etype=etype)
            fields[etype, "from"] = graph.srcnodes[etype[0]].data[dgl.NID][sources][order]
            fields[etype, "to"] = graph.dstnodes[etype[2]].data[dgl.NID][targets][order]
    return fields


def test_typed_blocks_equal_dgls(client, shop):
    fanouts = [-1, {"buys": -1, "sold": 0, ("user", "follows", "user"): -1}]
    seeds = {"item": torch.arange(7), "user": torch.arange(9)}
    sampler = dgl.dataloading.NeighborSampler(fanouts, fused=False)
    theirs = list(dgl.dataloading.DataLoader(shop, seeds, sampler, batch_size=5))
    for source in shop, client.load("g", shop, temporary=True):
        for ours, their in zip(
            DataLoader(source, seeds, sampler, batch_size=5), theirs, strict=True
        ):
            torch.testing.assert_close(ours[0], ours[2][0].srcdata[dgl.NID])
            torch.testing.assert_close(ours[1], their[1])
            torch.testing.assert_close(*([*map(typed_in_order, each[2])] for each in (ours, their)))


def test_typed_links_equal_dgls(shop):
    sampler = dgl.dataloading.as_edge_prediction_sampler(
        dgl.dataloading.NeighborSampler([-1, -1], fused=False),
        "reverse_types",
        reverse_etypes={"buys": "sold", "sold": "buys"},
    )
    # In rising order, since DGL 2.3 returns the pair graph's ids sorted, but not its edges.
    links = {"buys": torch.arange(0, 300, 3)}
    loaders = (
        each(shop, links, sampler, batch_size=16)
        for each in (DataLoader, dgl.dataloading.DataLoader)
    )
    for ours, theirs in zip(*loaders, strict=True):
        assert ours[1].canonical_etypes == theirs[1].canonical_etypes
        torch.testing.assert_close(
            *([typed_in_order(each) for each in (batch[1], *batch[2])] for batch in (ours, theirs))
        )


def test_named_types_narrow_ids_and_later_changes_are_kept(graph):
    named = dgl.heterograph({("paper", "cites", "paper"): graph.edges()}, idtype=torch.int32)
    named.ndata["feat"] = graph.ndata["feat"]
    sampler = dgl.dataloading.MultiLayerFullNeighborSampler(2, fused=False)
    theirs = dgl.dataloading.DataLoader(named, named.nodes(), sampler, batch_size=200)
    ours = [
        DataLoader(named, named.nodes(), each, batch_size=200)
        for each in (sampler, MultiLayerFullNeighborSampler(2))
    ]
    for _ in range(2):
        for loader in ours:
            assert_same(loader, theirs)
        named.ndata["feat"] *= 2
        named.ndata["hidden"] = torch.rand(500, 3)


@pytest.mark.parametrize("kept", ["csc", "csr"])
def test_a_graph_of_one_sparse_format_keeps_its_edge_ids(graph, kept):
    def loader(given):
        return DataLoader(given, range(100), NeighborSampler([-1]), batch_size=50)

    assert_same(loader(graph.formats(kept)), loader(graph))


def test_the_last_fanout_is_the_seeds(graph):
    loader = DataLoader(graph, range(100), NeighborSampler([1, 3]), batch_size=100, num_workers=2)
    ((*_, blocks),) = loader
    for block, fanout in zip(blocks, [1, 3], strict=True):
        degrees = graph.in_degrees(block.dstdata[dgl.NID])
        assert torch.equal(block.in_degrees(), degrees.clamp(max=fanout))
    ((*_, (block,)),) = DataLoader(graph, [0], NeighborSampler([50], replace=True))
    assert block.num_edges() == 50


def test_a_mask_or_zero_chances_leave_edges_out_as_in_dgl(graph):
    graph.edata["kept"] = torch.arange(graph.num_edges()) % 3 > 0
    graph.edata["chance"] = graph.edata["kept"] * 0.5
    for options in {"mask": "kept"}, {"prob": "chance"}:
        sampler = dgl.dataloading.NeighborSampler([100, 100], fused=False, **options)
        theirs = dgl.dataloading.DataLoader(graph, graph.nodes(), sampler, batch_size=200)
        assert_same(
            DataLoader(
                graph, graph.nodes(), NeighborSampler([100, 100], **options), batch_size=200
            ),
            theirs,
        )


@pytest.mark.parametrize("replaces", [False, True])
@pytest.mark.parametrize("batch_size", [2, 200])
def test_chances_are_read_for_each_batch_as_in_dgl(graph, batch_size, replaces):
    graph.edata["kept"] = torch.ones(graph.num_edges(), dtype=torch.int8)
    sampler = dgl.dataloading.NeighborSampler([100], mask="kept", fused=False)
    loaders = (
        each(graph, torch.arange(min(10 * batch_size, 500)), sampler, batch_size=batch_size)
        for each in (DataLoader, dgl.dataloading.DataLoader)
    )
    for i, (ours, theirs) in enumerate(zip(*loaders, strict=True)):
        assert_same([ours], [theirs])
        mask = (torch.arange(graph.num_edges()) % (i + 2)).to(torch.int8)
        if replaces:
            graph.edata["kept"] = mask
        else:
            graph.edata["kept"].numpy()[:] = mask


def test_new_edges_and_fanouts_show_as_in_dgl(graph):
    sampler = dgl.dataloading.NeighborSampler([-1], fused=False)
    loaders = [
        each(graph, graph.nodes(), sampler, batch_size=200)
        for each in (DataLoader, dgl.dataloading.DataLoader)
    ]
    assert_same(*loaders)
    graph.remove_edges(torch.arange(50))
    graph.add_edges(torch.arange(50), torch.arange(50) + 1)
    sampler.fanouts = [-1, -1]
    assert_same(*loaders)


def test_each_block_has_its_own_features(client, graph):
    for source in graph, client.load("g", graph, temporary=True):
        [(*_, blocks)] = DataLoader(source, range(9), NeighborSampler([3, 3]), batch_size=9)
        for frame in [each for block in blocks for each in (block.srcdata, block.dstdata)]:
            assert torch.equal(frame["feat"], graph.ndata["feat"][frame[dgl.NID]])
            frame["feat"].zero_()


def test_dgls_seed_decides_the_draws(graph):
    def make():
        return DataLoader(graph, graph.nodes(), NeighborSampler([2]), batch_size=250, shuffle=True)

    def two_passes(loader, seed):
        dgl.seed(seed)
        torch.rand(9)
        return edge_ids(loader), edge_ids(loader)

    loader = make()
    first = two_passes(loader, 1)
    assert first[0] != first[1]
    assert two_passes(loader, 2) != first == two_passes(loader, 1) == two_passes(make(), 1)
    dgl.seed(1)
    assert (edge_ids(make()), edge_ids(make())) == first


@pytest.mark.parametrize(
    "exclude", [None, "self", "reverse_id", lambda ids: ids + 1, torch.arange(0, 4000, 2)]
)
def test_links_equal_dgls(client, exclude):
    edges, *rest = graphs.generated()
    graph = graph_of([edges // 10, *rest])  # Many edges are repeated.
    options = {
        "exclude": exclude,
        "reverse_eids": torch.arange(graph.num_edges()).roll(graph.num_edges() // 2),
    }
    their_sampler = dgl.dataloading.as_edge_prediction_sampler(
        dgl.dataloading.NeighborSampler([-1, -1], fused=False), **options
    )
    sampler = as_edge_prediction_sampler(NeighborSampler([-1, -1]), **options)
    links = torch.arange(0, graph.num_edges(), 37)

    def fields(batch):
        _, pairs, blocks = batch
        assert torch.equal(pairs.ndata[dgl.NID], blocks[-1].dstdata[dgl.NID])
        ends = [pairs.ndata[name][each] for each in pairs.edges() for name in (dgl.NID, "feat")]
        return [*ends, dict(pairs.edata), *map(in_order, blocks)]

    theirs = [
        fields(batch)
        for batch in dgl.dataloading.DataLoader(graph, links, their_sampler, batch_size=40)
    ]
    for source, given in (graph, their_sampler), (client.load("g", graph, temporary=True), sampler):
        ours = [fields(batch) for batch in DataLoader(source, links, given, batch_size=40)]
        torch.testing.assert_close(ours, theirs, rtol=0, atol=0)


def test_negatives_come_as_a_graph_on_the_same_nodes(graph):
    def ends(negatives):
        sampler = as_edge_prediction_sampler(NeighborSampler([2]), negative_sampler=negatives)
        ((_, pairs, others, blocks),) = DataLoader(graph, range(1000), sampler, batch_size=1000)
        assert pairs.num_nodes() == others.num_nodes() == blocks[-1].num_dst_nodes()
        return [others.ndata[dgl.NID][each] for each in others.edges()]

    assert torch.equal(
        ends(negative_sampler.Uniform(3))[0], graph.edges()[0][:1000].repeat_interleave(3)
    )
    sources, targets = ends(negative_sampler.GlobalUniform(9))
    assert not (graph.has_edges_between(sources, targets) | (sources == targets)).any()
    assert len((sources * 500 + targets).unique()) == 9000


def test_reverses_go_by_their_ends_if_nothing_gives_their_ids():
    graph = dgl.graph(([0, 1, 1, 2], [1, 0, 0, 0]))
    sampler = as_edge_prediction_sampler(NeighborSampler([-1]), "reverse_id")
    assert edge_ids(DataLoader(graph, [0], sampler)) == [[[3]]]


def test_epochs_differ_and_resume(graph):
    def make():
        return DataLoader(
            graph, graph.nodes(), NeighborSampler([2, 2]), batch_size=64, shuffle=True, seed=1
        )

    reference = make()
    first, second = edge_ids(reference), edge_ids(reference)
    loader, resumed = make(), make()
    next(iter(loader))
    resumed.load_state_dict(loader.state_dict())
    assert first != second
    assert (edge_ids(resumed), edge_ids(resumed)) == (first[1:], second)


def test_use_ddp_gives_ranks_equal_shares(tmp_path):
    script = """
        import os, sys, dgl, torch, torch.distributed as dist
        from hopd.dgl import DataLoader, NeighborSampler
        rank = 1 if os.fork() else 0
        torch.manual_seed(rank)
        dist.init_process_group("gloo", "file://" + sys.argv[1], rank=rank, world_size=2)
        given = dgl.rand_graph(9, 30), range(9), NeighborSampler([2])
        loader = DataLoader(*given, batch_size=2, shuffle=True, use_ddp=True)
        if rank:
            list(loader)
        shares = [None, None]
        dist.all_gather_object(shares, [outputs.tolist() for _, outputs, _ in loader])
        if rank:
            os.wait()
            print([len(share) for share in shares], sorted({*sum(sum(shares, []), [])}))
        sys.stdout.flush()
        os._exit(0)  # Gloo's threads may abort a Python that is shutting down.
    """
    assert python(script, tmp_path / "store") == f"[3, 3] {list(range(9))}\n"


def test_use_ddp_gives_ranks_their_own_negatives_and_one_state(tmp_path):
    script = """
        import os, sys, dgl, torch, torch.distributed as dist
        from hopd.dgl import DataLoader, MultiLayerNeighborSampler, negative_sampler
        rank = 1 if os.fork() else 0
        dist.init_process_group("gloo", "file://" + sys.argv[1], rank=rank, world_size=2)
        sampler = dgl.dataloading.as_edge_prediction_sampler(
            MultiLayerNeighborSampler([2]), negative_sampler=negative_sampler.Uniform(5)
        )
        given = dgl.rand_graph(900, 31), torch.arange(31), sampler
        loader = DataLoader(*given, batch_size=4, use_ddp=True, even=False)
        negatives = next(iter(loader))[2]
        drawn = negatives.ndata[dgl.NID][negatives.edges()[1]].tolist()
        both = [None, None]
        dist.all_gather_object(both, (drawn, loader.state_dict()))
        if rank:
            os.wait()
            print(both[0][0] == both[1][0], both[0][1] == both[1][1])
        sys.stdout.flush()
        os._exit(0)  # Gloo's threads may abort a Python that is shutting down.
    """
    assert python(script, tmp_path / "store") == "False True\n"


def test_what_cannot_be_done_is_refused_at_once(client, graph):
    class Own(NeighborSampler):
        def sample_blocks(self):
            pass

    typed = dgl.heterograph({("a", "r", "b"): ([0], [0])})
    sampler = NeighborSampler([2])
    both_ways = client.load("g", graph, undirected=True, temporary=True)
    of_links = as_edge_prediction_sampler(sampler)
    for words, make in [
        ("names two edges", lambda: DataLoader(both_ways, [0], of_links)),
        ("is 'train'", lambda: DataLoader(both_ways, "train", of_links)),
        ("exclude", lambda: as_edge_prediction_sampler(sampler, exclude="both")),
        ("only describe", lambda: sampler.sample(graph, [0])),
        ("edge_dir='out'", lambda: NeighborSampler([2], edge_dir="out")),
        (
            "attribute 'm'",
            lambda: DataLoader(graph, [0], dgl.dataloading.NeighborSampler([2], mask="m")),
        ),
        ("LaborSampler", lambda: DataLoader(graph, [0], dgl.dataloading.LaborSampler([2]))),
        ("Own", lambda: DataLoader(graph, [0], Own([2]))),
        ("several node types", lambda: DataLoader(typed, [0], sampler)),
        ("init_process_group", lambda: DataLoader(graph, [0], sampler, use_ddp=True)),
        ("float32", lambda: DataLoader(graph, torch.zeros(1), sampler)),
        ("is 500", lambda: DataLoader(graph, [500], sampler)),
    ]:
        with pytest.raises(ValueError, match=words):
            make()


def test_graphsage_on_cora_is_as_accurate_as_with_dgls_loader(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    example = importlib.import_module("graphsage_dgl")
    graph = example.graph_of(example.citations.load(public_data("cora")))

    def accuracy(seed):
        torch.manual_seed(seed)
        dgl.seed(seed)
        return example.train(graph, 5)

    ours = [accuracy(seed) for seed in range(5)]
    for name in "DataLoader", "NeighborSampler":
        monkeypatch.setattr(example, name, getattr(dgl.dataloading, name))
    theirs = [accuracy(seed) for seed in range(5)]
    print(ours, theirs)
    # DGL's threads draw in no fixed order, so its own figures vary from run to run.
    assert statistics.mean(ours) > statistics.mean(theirs) - 0.015 > 0.8


def test_the_example_and_a_trial_of_the_benchmark_run(no_daemon):
    result = run(sys.executable, EXAMPLES / "graphsage_dgl.py")
    assert float(result.stdout.split()[1]) > 0.7, result.stderr
    result = run(sys.executable, BENCHMARKS / "peers.py", "dgl", "--nodes", 3000, "--repeats", 1)
    assert "times as fast" in result.stdout, result.stderr
