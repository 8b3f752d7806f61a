"""A GraphSAGE epoch on blocks, sampling and loading included, against PyG's on prepared batches."""

import argparse
import itertools
import json
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import standard
import torch
import torch_geometric.nn as pyg
from standard import SIZES, WIDTH
from torch import Tensor
from torch.nn import functional
from torch_geometric.utils import trim_to_layer

import hopd
from hopd.pyg import LinkNeighborLoader, NeighborLoader
from hopd.torch import BlockLoader, GraphSAGE, LinkBlockLoader, graphed, infer

JOBS = "nodes", "links", "infer", "typed", "large"
LARGE_NODES, LARGE_SEEDS, LARGE_FEATURES, LARGE_CLASSES = 111_059_956, 1_200_000, 128, 172

# PyG is timed on this many batches, which are prepared beforehand.
PREPARED = 16

Loss = Callable[[Any, Any], Tensor]


def of_seeds(model: Any, batch: Any) -> Tensor:
    return functional.cross_entropy(model(batch), batch.y)


def of_links(h: Tensor, batch: Any) -> Tensor:
    sources, targets = (h.index_select(0, each) for each in batch.edge_label_index)
    return functional.binary_cross_entropy_with_logits((sources * targets).sum(1), batch.edge_label)


def of_typed_seeds_in_pyg(model: Any, batch: Any) -> Tensor:
    """As in PyG's example of trimming a typed model."""
    h, edges, seeds = batch.x_dict, batch.edge_index_dict, batch["even"].batch_size
    for layer, conv in enumerate(model):
        h, edges, _ = trim_to_layer(
            layer, batch.num_sampled_nodes_dict, batch.num_sampled_edges_dict, h, edges
        )
        h = {
            key: each.relu() if layer + 1 < len(model) else each
            for key, each in conv(h, edges).items()
        }
    return functional.cross_entropy(h["even"][:seeds], batch["even"].y[:seeds])


class Bench:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.nodes, self.batches = arguments.nodes, arguments.batches
        self.device, self.repeats = arguments.device, arguments.repeats
        self.is_gpu = self.device == "cuda"
        self.dtypes = [torch.bfloat16, torch.float32] if self.is_gpu else [torch.float32]
        self.steps: dict[str, float] = {}  # In milliseconds, by name and type.
        self.client = hopd.start(self.device)
        self.edges = standard.edge_index(self.nodes)
        self.x = torch.rand(self.nodes, standard.FEATURES)
        self.y = torch.randint(standard.CLASSES, (self.nodes,))
        self.graph = self.client.load(
            "standard", self.edges, features=self.x, labels=self.y, temporary=True
        )
        self.shared = {"batch_size": standard.BATCH_SIZE, "shuffle": True, "device": self.device}

    def seconds(self, run: Callable[[], object]) -> list[float]:
        """Returns the time of each repeat, after one run to warm up."""
        times = []
        for _ in range(1 + self.repeats):
            start = time.perf_counter()
            run()
            if self.is_gpu:
                torch.cuda.synchronize()
            times.append(time.perf_counter() - start)
        return times[1:]

    def train(
        self,
        name: str,
        model: Any,
        loss: Loss,
        batches: Iterable[Any],
        dtype: torch.dtype,
        replays: bool = False,
    ) -> float:
        """Prints and returns the milliseconds a step."""
        model.to(self.device)
        optimizer = torch.optim.Adam(
            model.parameters(), fused=True, capturable=replays and self.is_gpu
        )

        def step(batch: Any) -> None:
            optimizer.zero_grad()
            with torch.autocast(
                self.device, torch.bfloat16, dtype == torch.bfloat16, cache_enabled=False
            ):
                value = loss(model, batch)
            torch.autograd.backward(value)
            optimizer.step()

        if self.is_gpu:
            torch.cuda.reset_peak_memory_stats()
        held = torch.cuda.memory_allocated() if self.is_gpu else 0
        run = graphed(step) if replays else step
        steps = len(batches)  # type: ignore[arg-type]
        times = [
            1000 * each / steps for each in self.seconds(lambda: [run(each) for each in batches])
        ]
        memory = f", {(torch.cuda.max_memory_allocated() - held) >> 20} MiB" if self.is_gpu else ""
        epoch = f"{statistics.median(times) * steps / 1000:.3f} s for {steps}"
        print(
            f"{name:28} {str(dtype)[6:]:9} {standard.spread(times, 3)} ms a step, {epoch}{memory}",
            flush=True,
        )
        self.steps[f"{name}, {str(dtype)[6:]}"] = statistics.median(times)
        return statistics.median(times)

    def compare(
        self,
        name: str,
        prepared: Iterable[Any],
        theirs: tuple[Any, Loss],
        loader: Callable[..., Any],
        ours: tuple[Any, Loss],
    ) -> None:
        batches = [each for each, _ in zip(prepared, range(PREPARED), strict=False)]
        for dtype in self.dtypes:
            baseline = self.train(f"{name}: PyG, prepared", *theirs, batches, dtype)
            options = {"aggregate": "mean", "dtype": dtype, **self.shared}
            ways = {"blocks": self.train(f"{name}: blocks", *ours, loader(**options), dtype)}
            if self.is_gpu:
                fixed = loader(**options, pad=True, copy=False)
                ways["graphed"] = self.train(f"{name}: blocks, graphed", *ours, fixed, dtype, True)
            print(
                "  times PyG's speed:",
                ", ".join(f"{way} {baseline / each:.2f}" for way, each in ways.items()),
            )

    def time_nodes(self) -> None:
        job = self.graph, standard.FANOUTS, standard.seeds(self.nodes, self.batches)
        self.compare(
            "nodes",
            NeighborLoader(*job, **self.shared),
            (pyg.GraphSAGE(*SIZES), standard.loss_in_pyg),
            lambda **options: BlockLoader(*job, **options),
            (GraphSAGE(*SIZES), of_seeds),
        )

    def time_links(self) -> None:
        chosen = torch.randint(self.edges.size(1), (self.batches * standard.BATCH_SIZE,))
        job = self.graph, standard.FANOUTS, self.edges[:, chosen].long()
        self.compare(
            "links",
            LinkNeighborLoader(*job, neg_sampling_ratio=1, **self.shared),
            (
                pyg.GraphSAGE(*SIZES[:3]),
                lambda model, batch: of_links(standard.trimmed(model, batch), batch),
            ),
            lambda **options: LinkBlockLoader(*job, neg_sampling_ratio=1, **options),
            (GraphSAGE(*SIZES[:3]), lambda model, batch: of_links(model(batch), batch)),
        )

    def time_typed(self) -> None:
        """The graph of `hopd-bench --strategies`: even and odd nodes are two types."""
        types = "even", "odd"
        kinds = (self.edges[0] % 2 + 2 * (self.edges[1] % 2)).to(torch.int8)
        relations = [(types[i % 2], "to", types[i // 2]) for i in range(4)]
        graph = self.client.load(
            "typed",
            {key: self.edges[:, kinds == i] // 2 for i, key in enumerate(relations)},
            features={name: self.x[i::2].contiguous() for i, name in enumerate(types)},
            labels={"even": self.y[::2].contiguous()},
            temporary=True,
        )
        fanouts = {
            key: [(each + 1 - i % 2) // 2 for each in standard.FANOUTS]
            for i, key in enumerate(relations)
        }
        job = graph, fanouts, ("even", standard.seeds(self.nodes // 2, self.batches))
        widths = [standard.FEATURES, *[WIDTH] * (len(standard.FANOUTS) - 1), standard.CLASSES]
        theirs = torch.nn.ModuleList(
            pyg.HeteroConv({key: pyg.SAGEConv(into, out) for key in relations})
            for into, out in itertools.pairwise(widths)
        )
        self.compare(
            "typed",
            NeighborLoader(*job, **self.shared),
            (theirs, of_typed_seeds_in_pyg),
            lambda **options: BlockLoader(*job, **options),
            (GraphSAGE(*SIZES, metadata=(types, relations)), of_seeds),
        )

    def time_infer(self) -> None:
        model = GraphSAGE(*SIZES).to(self.device)
        times = self.seconds(lambda: infer(model, self.graph))
        print(f"{'infer':28} {'float32':9} {standard.spread(times, 3)} s", flush=True)

    def time_large(self) -> None:
        """As large as ogbn-papers100M. It needs 80 GB of host memory."""
        del self.graph
        nodes = LARGE_NODES * self.nodes // standard.NODES
        x = torch.empty(nodes, LARGE_FEATURES, dtype=torch.bfloat16)
        for rows in torch.split(x, 1 << 22):
            rows.copy_(torch.rand_like(rows, device=self.device))
        y = torch.randint(LARGE_CLASSES, (nodes,))
        edges = standard.edge_index(nodes, "--sparse")
        seeds = torch.randint(nodes, (LARGE_SEEDS * self.nodes // standard.NODES,))
        options: Any = self.shared | {"aggregate": "mean", "pad": True, "copy": False}
        self.client.stop()
        for name, settings in {
            "large: all on the GPU": "",
            "large: 16 GB of it": f"memory.gpu_graphs = {16 * 10**9 * nodes // LARGE_NODES}",
        }.items():
            with tempfile.NamedTemporaryFile("w") as config:
                print(settings, file=config, flush=True)
                with hopd.start(self.device, config=config.name) as client:
                    graph = client.load("large", edges, features=x, labels=y, temporary=True)
                    model = GraphSAGE(LARGE_FEATURES, WIDTH, len(standard.FANOUTS), LARGE_CLASSES)
                    loader = BlockLoader(graph, standard.FANOUTS, seeds, **options)
                    self.train(name, model, of_seeds, loader, self.dtypes[0], True)
                    del graph, loader  # They would keep the first daemon's memory.


def main() -> None:
    flags = standard.parser(__doc__)
    flags.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS[:-1])
    flags.add_argument("--batches", type=int, default=192, help="By default as in ogbn-products")
    flags.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    flags.add_argument(
        "--figures", type=Path, help="Where to write the epochs' times, for chart.py"
    )
    arguments = flags.parse_args()
    bench = Bench(arguments)
    model = torch.cuda.get_device_name() if bench.is_gpu else f"{torch.get_num_threads()} threads"
    print(model)
    for job in sorted(arguments.jobs, key=JOBS.index):
        getattr(bench, f"time_{job}")()
    if arguments.figures:
        epochs = {name: each * arguments.batches for name, each in bench.steps.items()}
        arguments.figures.write_text(json.dumps({"model": model, "milliseconds_an_epoch": epochs}))


if __name__ == "__main__":
    main()
