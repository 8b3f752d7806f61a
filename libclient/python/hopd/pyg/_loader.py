"""What hopd adds to both of PyG's loaders."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import fields
from typing import Any

import torch
from torch import Tensor
from torch.utils.data import DataLoader
from torch_geometric.loader.utils import infer_filter_per_worker

from hopd import _frameworks
from hopd._errors import ArgumentError
from hopd._graph import Graph
from hopd._loaders import _epochs
from hopd._loaders._delivery import CPU, Delivery, gpu_in_use, pinned
from hopd._loaders._jobs import Seeds
from hopd._loaders._pass import Draw, Pass, Positions, check_torch_arguments
from hopd._loaders._placement import Placement
from hopd._loaders._sample import Sample
from hopd._loaders._samplers import Batching
from hopd._loaders._source import Source
from hopd.pyg import _outputs, _sampler, _stores
from hopd.pyg._batches import Assembly
from hopd.pyg._sampler import NeighborSampler, Request

_OF_PYGS_SAMPLER = (
    "num_neighbors",
    "subgraph_type",
    "replace",
    "disjoint",
    "temporal_strategy",
    "time_attr",
    "weight_attr",
    "directed",
)
_OF_HOPDS_SAMPLER = "strategy", "window", "exclude", "reverse_relation", "check_negatives"

_WITHOUT_WORKERS = {"prefetch_factor": None, "persistent_workers": False}

# The loader keeps these arguments as given, though PyG's constructors get them normalised.
_AS_GIVEN = "data", "input_nodes", "input_time", "input_id", "edge_label_index"

# Calls through super() reach PyG's classes, whose signatures are not torch's.
_Base: Any = DataLoader

_is_starting_pass = ContextVar("is_starting_pass", default=False)


def _is_inherited(instance: object, base: type, *names: str) -> bool:
    """Whether neither a subclass nor the script has replaced these methods."""
    return all(
        getattr(getattr(instance, name), "__func__", None) is getattr(base, name) for name in names
    )


class PygLoader(_epochs.Resumable, _Base):
    """A mixin, which must come before PyG's class among a loader's bases."""

    @property
    def _graph_sampler(self) -> Any:
        raise NotImplementedError

    def _describe_inputs(self, data: Any, metadata: list[Any]) -> None:
        raise NotImplementedError

    def _sampler_for(self, arguments: dict[str, Any]) -> Any:
        """Returns the graph sampler. A loader's constructor calls this first."""
        check_torch_arguments(type(self).__name__, arguments["kwargs"], "custom_cls")
        origin = _stores.unwrapped(arguments["data"])
        self._placement = Placement(
            origin, arguments["device"], arguments["attrs"], arguments["copy"]
        )
        own = {name: arguments[name] for name in _OF_HOPDS_SAMPLER if name in arguments}
        given = arguments["neighbor_sampler"]
        if given is None:
            shared = {name: arguments[name] for name in _OF_PYGS_SAMPLER}
            return NeighborSampler(origin, **shared, **own, _gpu=self._placement.gpu)
        if not isinstance(given, NeighborSampler):
            own |= {name: arguments[name] for name in ("device", "attrs")}
            if isinstance(origin, Graph):
                raise ArgumentError("a hopd.Graph needs a hopd.pyg.NeighborSampler. Give one.")
        for name, value in own.items():
            if value not in (None, False, getattr(given, name, None)):
                raise ArgumentError(
                    f"neighbor_sampler does not have {name}={value!r}. Leave it out, or give a "
                    "hopd.pyg.NeighborSampler that has it."
                )
        return given

    def _torch_arguments(self, arguments: dict[str, Any], count: int) -> dict[str, Any]:
        """Returns the arguments for PyG's constructor, with a sampler of `count` inputs."""
        names = "batch_size", "shuffle", "drop_last", "sampler", "batch_sampler", "generator"
        given = {name: arguments[name] for name in names}
        batching = Batching(**{each.name: arguments[each.name] for each in fields(Batching)})
        seeding = _epochs.seeding_for(arguments["seed"], given["generator"], batching.world_size)
        self._epochs = _epochs.Epochs(
            count, batching, seeding, given["sampler"], given["batch_sampler"]
        )
        if given["batch_sampler"] is None:
            given |= {"sampler": self._epochs.sampler, "shuffle": None}
        per_worker = arguments["filter_per_worker"]
        if per_worker is None:
            per_worker = infer_filter_per_worker(arguments["data"]) and self._placement.gpu is None
        return given | {
            "filter_per_worker": per_worker,
            "transform": arguments["transform"],
            "transform_sampler_output": arguments["transform_sampler_output"],
            **arguments["kwargs"],
            **({} if arguments["kwargs"].get("num_workers") else _WITHOUT_WORKERS),
        }

    def _remember(self, arguments: dict[str, Any]) -> None:
        """Stores the arguments as attributes, from which Lightning rebuilds a loader."""
        kept = {name: arguments[name] for name in arguments.keys() - vars(self).keys()}
        kept |= {name: arguments[name] for name in _AS_GIVEN if name in arguments}
        kept |= {"neighbor_sampler": self._graph_sampler, "attrs": self._placement.attrs}
        names = kept.keys() - {"self", "kwargs", "__class__"}
        self.__dict__.update({name: kept[name] for name in names})
        self._epochs.batch_sampler = self.batch_sampler
        if isinstance(self._graph_sampler, NeighborSampler):
            self._graph_sampler._check(self.input_data, self._negatives)

    @property
    def _negatives(self) -> Any:
        return getattr(self, "neg_sampling", None)

    def __iter__(self) -> Iterator[Any]:
        token = _is_starting_pass.set(True)
        try:
            return self._get_iterator()
        finally:
            _is_starting_pass.reset(token)

    def _get_iterator(self) -> Iterator[Any]:
        """A subclass may wrap this. Outside `__iter__` it returns torch's own iterator."""
        if _is_starting_pass.get():
            sampler = self._graph_sampler
            source = sampler._source if isinstance(sampler, NeighborSampler) else None
            return Pass(self._epochs, self._deliver, self._forecast, self.num_workers > 0, source)
        batches: Iterator[Any] = super()._get_iterator()
        return batches

    def check_worker_number_rationality(self) -> None:
        """Does nothing, since a pass starts no workers."""

    @contextlib.contextmanager
    def enable_cpu_affinity(self, *args: Any, **kwargs: Any) -> Iterator[None]:
        """A pass starts no workers, so it is no error if they lack cores."""
        with contextlib.ExitStack() as stack:
            with contextlib.suppress(ValueError):
                stack.enter_context(super().enable_cpu_affinity(*args, **kwargs))
            yield

    def collate_fn(self, index: Tensor | list[int]) -> Any:
        """Samples from the inputs at these positions."""
        if _sampler.has_request(self._graph_sampler):
            return super().collate_fn(index)
        with _sampler.requesting(self._request(is_seen=True)):
            return super().collate_fn(index)

    def filter_fn(self, out: Any) -> Any:
        """Joins a sampler's output with its attributes, and transforms it."""
        if not isinstance(self._graph_sampler, NeighborSampler):
            return super().filter_fn(out)
        if self.transform_sampler_output:
            out = self.transform_sampler_output(out)
        with self._delivery() as delivery:
            data = self._assemble(_outputs.sample_in(out), delivery)
        return self._transformed(data)

    def _forecast(self, positions: Positions) -> Seeds:
        seeds: Seeds = self._graph_sampler._seeds(self.input_data[torch.from_numpy(positions)])
        return seeds

    def _deliver(self, positions: Positions, draw: Draw) -> Any:
        sampler = self._graph_sampler
        is_seen = not (
            _is_inherited(self, PygLoader, "collate_fn", "filter_fn")
            and _is_inherited(sampler, NeighborSampler, "sample_from_nodes", "sample_from_edges")
            and not self.transform_sampler_output
            and not _sampler.draws_own_negatives(self._negatives)
        )
        request = self._request(is_seen)
        request.draw = draw
        if is_seen:
            with _sampler.requesting(request):
                out = self.collate_fn(positions.tolist())
            return out if self.filter_per_worker else self.filter_fn(out)
        # No one sees the sampler's output, so it can stay in the daemon's memory.
        inputs = self.input_data[torch.from_numpy(positions)]
        with self._delivery() as delivery:
            data = self._assemble(
                sampler._borrow(inputs, self._negatives, request, delivery), delivery
            )
        return self._transformed(data)

    def _request(self, is_seen: bool) -> Request:
        """`is_seen` if the script's code gets the sampler's output, which PyG has on the CPU."""
        sampler, origin = self._graph_sampler, _stores.unwrapped(self.data)
        device = self._placement.device_for(origin)
        if device is None and not is_seen and _frameworks.is_pyg(origin):
            # Use the GPU even for a host batch: it copies the ids out, which spares the CPU.
            gpu = _frameworks.gpu_of(origin)
            device = gpu_in_use() if gpu is None else torch.device("cuda", gpu)
        gathers = isinstance(sampler, NeighborSampler) and sampler._source.is_of(origin)
        if gathers:
            origin = sampler._source.graph()
        return Request(
            sampler,
            device=device or CPU,
            attrs=self._placement.gathered(origin) if gathers else [],
            copies=self._placement.copies,
        )

    def _delivery(self) -> Delivery:
        return Delivery(copies=self._placement.copies, workers=self.num_workers)

    def _assemble(self, sample: Sample, delivery: Delivery) -> Any:
        origin, source = _stores.unwrapped(self.data), self._graph_sampler._source
        assembly = Assembly(sample, delivery, self._placement, self._placement.device_for(origin))
        if isinstance(origin, Graph):
            source = source if source.is_of(origin) else Source(origin)
            data = assembly.of_stored(source, self.custom_cls)
        elif _frameworks.is_pyg(origin):
            data = assembly.of_object(origin)
        else:
            data = assembly.of_stores(origin, self.custom_cls)
        self._describe_inputs(data, [assembly.place(each) for each in sample.metadata])
        return data

    def _transformed(self, data: Any) -> Any:
        if self.pin_memory and torch.cuda.is_available():
            data.apply(pinned)
        return data if self.transform is None else self.transform(data)
