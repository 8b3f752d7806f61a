"""The loaders as subclasses of PyG's, and the sampler and the stores among PyG's other classes."""

import copy
import itertools

import graphs
import pytest
from graphs import python
from harness import wait_until

import hopd

torch = pytest.importorskip("torch")
pyg = pytest.importorskip("torch_geometric")

from torch_geometric.data import Data, HeteroData  # noqa: E402
from torch_geometric.loader import LinkLoader, NodeLoader, ZipLoader  # noqa: E402
from torch_geometric.sampler import NegativeSampling, NodeSamplerInput  # noqa: E402
from torch_geometric.testing import MyFeatureStore, MyGraphStore  # noqa: E402

from hopd.pyg import LinkNeighborLoader, NeighborLoader, NeighborSampler, as_stores  # noqa: E402

needs_peer = pytest.mark.skipif(not pyg.typing.WITH_PYG_LIB, reason="no pyg-lib to compare with")
pytestmark = pytest.mark.usefixtures("client")

BUYS, SOLD = ("user", "buys", "item"), ("item", "rev_buys", "user")


@pytest.fixture
def data():
    edges, x, y = map(torch.from_numpy, graphs.generated())
    return Data(x, edges, torch.arange(2000), y)


@pytest.fixture(params=["object", "stored"])
def source(request, client, data):
    return data if request.param == "object" else client.load("g", data, temporary=True)


@pytest.fixture
def shop():
    random = torch.Generator().manual_seed(0)
    shop = HeteroData(
        user={"x": torch.arange(30), "time": torch.arange(30)}, item={"num_nodes": 20}
    )
    ends = [torch.randint(count, (200,), generator=random) for count in (30, 20)]
    shop[BUYS].edge_index, shop[SOLD].edge_index = torch.stack(ends), torch.stack(ends[::-1])
    return shop


def contents(batches):
    return [(batch.n_id.tolist(), batch.e_id.tolist()) for batch in batches]


def edge_sets(batches):
    """Each batch's edges by id and by ends, whatever their order."""
    sets = []
    for batch in batches:
        for store in sorted(batch.edge_stores, key=lambda each: each._key or ()):
            ends = [batch[store._key[end]] if store._key else batch for end in (0, 2)]
            named = [
                nodes.n_id[row].tolist() for nodes, row in zip(ends, store.edge_index, strict=True)
            ]
            sets.append(sorted(zip(store.e_id.tolist(), *named, strict=True)))
    assert any(sets)
    return sets


def assert_own_rows(batch, data):
    assert torch.equal(batch.x, data.x[batch.n_id])
    assert torch.equal(batch.edge_attr, data.edge_attr[batch.e_id])


def test_a_loader_is_pygs_and_can_be_called(source, data):
    loader, links = NeighborLoader(source, [2], range(100, 200)), LinkNeighborLoader(source, [2])
    assert isinstance(loader, pyg.loader.NeighborLoader)
    assert isinstance(links, pyg.loader.LinkNeighborLoader)
    assert (str(loader), str(links)) == ("NeighborLoader()", "LinkNeighborLoader()")
    batch = loader([7, 3])
    assert (batch.n_id[:2].tolist(), batch.input_id.tolist()) == ([107, 103], [7, 3])
    assert_own_rows(batch, data)
    batch = links(torch.tensor([7, 3]))
    assert torch.equal(batch.n_id[batch.edge_label_index], data.edge_index[:, [7, 3]])


def test_layerwise_inference_is_the_full_forward_pass(source, data):
    model = pyg.nn.GraphSAGE(4, 8, 2).eval()
    scores = model.inference(NeighborLoader(source, [-1], batch_size=64))
    torch.testing.assert_close(scores, model(data.x, data.edge_index))


def test_overridden_hooks_run_and_change_no_draw(source, data):
    class Hiding(NeighborLoader):
        def collate_fn(self, index):
            asked.append(index)
            return super().collate_fn(index)

        def filter_fn(self, out):
            batch = super().filter_fn(out)
            batch.y[: batch.batch_size] = -1
            return batch

    options = {"num_neighbors": [3, 2], "batch_size": 64, "shuffle": True, "seed": 1}
    for per_worker in True, False:
        asked = []
        batches = list(Hiding(source, **options, filter_per_worker=per_worker))
        assert contents(batches) == contents(NeighborLoader(source, **options))
        assert asked == [batch.input_id.tolist() for batch in batches]
        for batch in batches:
            assert (batch.y == -1).sum() == batch.batch_size
            assert_own_rows(batch, data)
    assert data.y.min() == 0


def test_what_a_hook_asks_for_is_drawn_whatever_was_read_ahead(data):
    class Shifted(NeighborLoader):
        def collate_fn(self, index):
            return super().collate_fn([each + (each % 3 == 0) for each in index])

    class TwoViews(NeighborSampler):
        def sample_from_nodes(self, inputs):
            views.append([super(TwoViews, self).sample_from_nodes(inputs) for _ in range(2)])
            return views[-1][0]

    seeds = [int(batch.n_id[0]) for batch in Shifted(data, [1], range(20))]
    assert seeds == [each + (each % 3 == 0) for each in range(20)]
    views = []
    list(NeighborLoader(data, [], batch_size=100, neighbor_sampler=TwoViews(data, [1])))
    assert [torch.equal(first.edge, second.edge) for first, second in views] == [False] * 5

    loader = NeighborLoader(data, [1], batch_size=50)
    for hops, batch in enumerate(loader, 1):
        assert len(batch.num_sampled_edges) == hops
        loader.node_sampler.num_neighbors = [1] * (hops + 1)


def test_rows_follow_a_sampler_output_that_the_script_edits(source, data):
    def scramble(out):
        out.node[0] = 499
        out.row, out.col, out.edge = out.row[1:], out.col[1:], out.edge[1:]
        return out

    for batch in NeighborLoader(source, [3], batch_size=100, transform_sampler_output=scramble):
        assert batch.n_id[0] == 499
        assert_own_rows(batch, data)


def test_a_batch_that_ctrl_c_cuts_short_is_delivered_and_one_that_fails_is_passed_over(data):
    def transform(batch):
        if fault := next(faults, None):
            raise fault
        return batch

    options = {"num_neighbors": [3], "batch_size": 100, "seed": 1}
    expected = contents(NeighborLoader(data, **options))
    faults = iter([None, KeyboardInterrupt, None, LookupError])
    loader = NeighborLoader(data, **options, transform=transform)
    batches = iter(loader)
    delivered = [next(batches)]
    with pytest.raises(KeyboardInterrupt):
        next(batches)
    assert loader.state_dict()["batch"] == 1
    delivered.append(next(batches))
    with pytest.raises(LookupError):
        next(batches)
    assert contents([*delivered, *batches]) == expected[:2] + expected[3:]


def test_a_batch_sampler_need_not_end_and_its_error_comes_in_its_turn(data):
    endless = ([i % 500, -1] for i in itertools.count())
    batches = itertools.islice(NeighborLoader(data, [2], batch_sampler=endless, num_workers=1), 600)
    assert [each.n_id[:2].tolist() for each in batches] == [[i % 500, 499] for i in range(600)]
    batches = iter(NeighborLoader(data, [2], batch_sampler=[[0], [1], [2], [500]]))
    assert [int(next(batches).n_id[0]) for _ in range(3)] == [0, 1, 2]
    with pytest.raises(hopd.ArgumentError, match="500 inputs"):
        next(batches)


def test_a_scripts_own_sampler_chooses_each_batch_when_it_is_due(data):
    class Following:
        def __iter__(self):
            for _ in range(9):
                yield [len(seen)]

    seen = []
    for batch in NeighborLoader(data, [2], batch_sampler=Following()):
        seen.append(int(batch.n_id[0]))
    assert seen == list(range(9))


@pytest.mark.parametrize("workers", [0, 1])
def test_ctrl_c_in_a_sampler_loses_no_batch(data, workers):
    class Interrupted:
        def __iter__(self):
            for position in range(30):
                if position == 12 and next(interrupts, None):
                    raise KeyboardInterrupt
                yield position

    interrupts, seen = iter([True]), []
    batches = iter(
        NeighborLoader(data, [2], sampler=Interrupted(), batch_size=3, num_workers=workers)
    )
    with pytest.raises(KeyboardInterrupt):
        seen.extend(batches)
    assert torch.cat([each.input_id for each in [*seen, *batches]]).tolist() == list(range(30))


def test_a_subclass_may_wrap_the_iterator(data):
    class Counting(NeighborLoader):
        def _get_iterator(self):
            return enumerate(super()._get_iterator())

    options = {"num_neighbors": [2], "batch_size": 99, "shuffle": True, "seed": 1}
    wrapped = [batch for _, batch in Counting(data, **options)]
    assert contents(wrapped) == contents(NeighborLoader(data, **options))


def test_a_stored_graphs_rows_come_whichever_graph_the_sampler_has(client, data):
    graph = client.load("g", data, overwrite=True)
    for sampled in client.graph("g"), data:
        sampler = NeighborSampler(sampled, [2])
        for batch in NeighborLoader(graph, [2], batch_size=250, neighbor_sampler=sampler):
            assert_own_rows(batch, data)


def test_batches_are_read_ahead_through_a_batch_sampler_and_hooks(client, data):
    options = {"batch_sampler": [[i] for i in range(50)], "transform_sampler_output": copy.copy}

    def drawn():
        return client.status()["engines"][0]["batches"]

    before, batches = drawn(), iter(NeighborLoader(data, [2], **options))
    next(batches), next(batches)
    wait_until(lambda: drawn() > before + 2)
    list(batches)
    assert drawn() == before + 50


def test_edits_by_other_processes_and_by_optimisers_show(tmp_path):
    script = """
        import os, sys, torch, torch.distributed as dist
        from torch_geometric.data import Data
        from hopd.pyg import NeighborLoader
        data = Data(torch.ones(9, 2), torch.zeros(2, 1).long(), y=torch.ones(9).share_memory_())
        data.z = torch.ones(9)
        batches = iter(NeighborLoader(data, [1]))
        next(batches), next(batches)
        rank = 1 if os.fork() else 0
        if rank == 0:
            data.y += 4
        dist.init_process_group("gloo", "file://" + sys.argv[1], rank=rank, world_size=2)
        dist.all_reduce(data.x)
        data.z.grad = torch.ones(9)
        torch.optim.SGD([data.z], lr=3, fused=True).step()
        batch = next(batches)
        if rank:
            os.wait()
            print(batch.x.tolist(), batch.y.tolist(), batch.z.tolist())
        sys.stdout.flush()
        os._exit(0)  # Gloo's threads may abort a Python that is shutting down.
    """
    assert python(script, tmp_path / "store") == "[[2.0, 2.0]] [5.0] [-2.0]\n"


def test_an_attribute_that_has_lost_rows_is_named(data):
    loader = NeighborLoader(data, [2], [499])
    list(loader)
    data.y.data = data.y[:100]
    with pytest.raises(IndexError, match="row 499 of an attribute that has 100"):
        next(iter(loader))


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
@pytest.mark.parametrize("per_worker", [True, False])
@pytest.mark.parametrize("workers", [0, 2])
def test_loaders_zip(source, data, workers, per_worker):
    loaders = [NeighborLoader(source, [3], range(first, first + 40)) for first in (0, 100)]
    options = {"batch_size": 10, "num_workers": workers, "filter_per_worker": per_worker}
    pairs = list(ZipLoader(loaders, **options))
    assert [[int(batch.n_id[0]) for batch in pair] for pair in pairs] == [
        [first, first + 100] for first in range(0, 40, 10)
    ]
    for batch in itertools.chain(*pairs):
        assert_own_rows(batch, data)


@needs_peer
@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
@pytest.mark.parametrize("start", [None, "fork", "spawn"])
def test_the_sampler_serves_pygs_own_loaders_and_their_workers(client, shop, start):
    options = {"batch_size": 7, "num_workers": 1 if start else 0, "multiprocessing_context": start}
    ours, theirs = (each(shop, [-1, -1]) for each in (NeighborSampler, pyg.sampler.NeighborSampler))
    built = client.status()["graphs_built"]
    expected = edge_sets(NodeLoader(shop, theirs, "user", batch_size=7))
    assert edge_sets(NodeLoader(shop, ours, "user", **options)) == expected
    assert client.status()["graphs_built"] == built
    assert (ours.num_nodes, ours.edge_types) == (theirs.num_nodes, theirs.edge_types)
    if start is None:
        links = (LinkLoader(shop, each, BUYS, batch_size=50) for each in (ours, theirs))
        assert edge_sets(next(links)) == edge_sets(next(links))


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_the_samplers_calls_draw_from_torchs_generator_in_workers_too(data):
    loader = NodeLoader(
        data,
        NeighborSampler(data, [1, 1]),
        torch.arange(50).repeat(4),
        batch_size=50,
        num_workers=2,
    )
    torch.manual_seed(0)
    first, second = contents(loader), contents(loader)
    assert len({str(each) for each in first + second}) == 8
    torch.manual_seed(0)
    assert contents(loader) == first


def test_the_sampler_takes_seeds_and_times_as_relbench_gives_them(shop):
    sampler = NeighborSampler(shop, [9], disjoint=True, time_attr="time", share_memory=True)
    items, times = torch.tensor([3, 3]), torch.tensor([5, 29])
    out = sampler.sample_from_nodes(NodeSamplerInput(items, items, times, "item"))
    batch = NodeLoader(shop, sampler, "item").filter_fn(out)
    assert (batch["user"].time <= batch["item"].seed_time[batch["user"].batch]).all()
    assert batch["user"].time.max() > 5


@needs_peer
def test_a_loader_takes_pygs_sampler_but_no_option_that_it_lacks(data):
    theirs = pyg.sampler.NeighborSampler(data, [-1])
    loaders = (
        NeighborLoader(data, [-1], batch_size=99, neighbor_sampler=each) for each in (theirs, None)
    )
    assert edge_sets(next(loaders)) == edge_sets(next(loaders))
    for sampler in theirs, NeighborSampler(data, [-1]):
        with pytest.raises(hopd.ArgumentError, match="does not have exclude='self'"):
            LinkNeighborLoader(data, [-1], neighbor_sampler=sampler, exclude="self")


def test_negatives_of_the_scripts_own_making_are_used(source):
    class Fixed(NegativeSampling):
        def sample(self, num_samples, endpoint, num_nodes=None):
            return torch.full((num_samples,), 42)

    for batch in LinkNeighborLoader(source, [2], neg_sampling=Fixed("triplet"), batch_size=700):
        assert batch.n_id[batch.dst_neg_index].unique().tolist() == [42]
        assert len(batch.x) == len(batch.n_id)


@needs_peer
@pytest.mark.parametrize("is_typed", [False, True])
@pytest.mark.parametrize("layout", ["coo", "csr", "csc"])
def test_any_pair_of_stores_gives_pygs_batches(shop, layout, is_typed):
    stores = MyFeatureStore(), MyGraphStore()
    for name, count in {"user": 30, "item": 20}.items() if is_typed else [(None, 30)]:
        stores[0].put_tensor(torch.arange(count), group_name=name, attr_name="x", index=None)
    for key in shop.edge_types if is_typed else [None]:
        size = tuple(shop[end].num_nodes for end in key[::2]) if key else (30, 30)
        row, col, _ = getattr(Data(edge_index=shop[key or BUYS].edge_index, num_nodes=30), layout)()
        row, col = (row[: size[0] + 1], col) if layout == "csr" else (row, col)
        row, col = (row, col[: size[1] + 1]) if layout == "csc" else (row, col)
        stores[1].put_edge_index((row, col), key, layout, size=size)
    seeds = "user" if is_typed else torch.arange(30)
    ours, theirs = (
        list(each.NeighborLoader(stores, [-1, -1], seeds, batch_size=7))
        for each in (hopd.pyg, pyg.loader)
    )
    assert edge_sets(ours) == edge_sets(theirs)
    assert [sorted(each.keys()) for each in ours] == [sorted(each.keys()) for each in theirs]
    assert all(torch.equal(store.x, store.n_id) for batch in ours for store in batch.node_stores)


@needs_peer
def test_a_stored_graph_is_a_pair_of_stores(client, data, shop):
    for given, seeds, time in (data, torch.arange(50), None), (shop, "user", "time"):
        stores = as_stores(client.load("g", given, time=time, temporary=True))
        options = {
            "num_neighbors": [-1, -1],
            "input_nodes": seeds,
            "time_attr": time,
            "batch_size": 9,
        }
        expected = edge_sets(pyg.loader.NeighborLoader(given, **options))
        sampler = NeighborSampler(stores, [-1, -1], time_attr=time)
        for loader in (
            pyg.loader.NeighborLoader(stores, **options),
            NeighborLoader(stores, **options),
            NodeLoader(stores, sampler, seeds, batch_size=9),
        ):
            assert edge_sets(loader) == expected
            nodes, whole = (each.node_stores[0] for each in (loader([1, 2]), given))
            assert torch.equal(nodes.x, whole.x[nodes.n_id])
    features = as_stores(client.load("g", data, temporary=True))[0]
    for index in None, 3, slice(5, 9), torch.tensor([9, 2]), data.y == 1:
        expected = data.x if index is None else data.x[index]
        assert torch.equal(features.get_tensor(None, "x", index), expected)
        assert features.get_tensor_size(None, "x", index) == expected.shape
    with pytest.raises(NotImplementedError, match="does not change"):
        features.put_tensor(data.x, None, "x", None)


@pytest.mark.filterwarnings("ignore:Sparse CSR tensor support")
@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr])
def test_torchs_own_sparse_matrices_serve_as_adj_t(client, data, layout):
    data.edge_attr, data.edge_weight = None, torch.rand(2000)
    data = pyg.transforms.ToSparseTensor(layout=layout)(data.coalesce())
    for batch in NeighborLoader(data, [-1], batch_size=200):
        assert batch.adj_t.layout == layout
        seeds = batch.n_id[: batch.batch_size]
        torch.testing.assert_close(
            (batch.adj_t @ batch.x)[: len(seeds)], (data.adj_t @ data.x)[seeds]
        )
    stored = client.load("g", data, temporary=True)
    assert stored.edge_attr("edge_weight").tolist() == data.adj_t.values().tolist()


def test_tensor_frames_are_cut_as_by_their_own_library(data):
    pytest.importorskip("torch_frame")
    from torch_frame import TensorFrame, stype
    from torch_frame.data import MultiEmbeddingTensor, MultiNestedTensor

    lists = MultiNestedTensor.from_tensor_mat([[torch.arange(i % 4)] for i in range(500)])
    columns = {
        stype.numerical: torch.rand(500, 1),
        stype.embedding: MultiEmbeddingTensor.from_tensor_list([torch.rand(500, 3)]),
        stype.multicategorical: lists,
        stype.text_tokenized: {"input_ids": lists},
    }
    data.tf = TensorFrame(columns, {kind: [kind.value] for kind in columns}, y=data.y)
    data.bare = TensorFrame({}, {}, num_rows=500)
    for batch in NeighborLoader(data, [2], batch_size=200):
        assert batch.tf == data.tf[batch.n_id]
        assert len(batch.bare) == len(batch.n_id)
