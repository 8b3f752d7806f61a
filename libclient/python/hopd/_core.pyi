import enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

_Ids = NDArray[Any]
_Packed = tuple[str, list[int], NDArray[np.uint8]]

VERSION: str

class Strategy(enum.Enum):
    uniform = 0
    reservoir = 1
    first = 2
    weighted = 3
    latest = 4
    labor = 5

class Negatives(enum.Enum):
    binary = 1
    triplet = 2

class Exclude(enum.Enum):
    self = 1
    reverse = 2

class Frontier(enum.Enum):
    new = 0
    all = 1

class IdPolicy(enum.Enum):
    auto = 0
    keep = 1
    map = 2

class Partitioner(enum.Enum):
    auto = 0
    range = 1
    hash = 2
    table = 3

class SampleOptions:
    fanouts: list[int]
    strategy: Strategy
    replace: bool
    frontier: Frontier
    edge_ids: bool
    seed: int | None
    node_attrs: list[str]
    edge_attrs: list[str]
    disjoint: bool
    strict: bool
    def use_integer_times(self, times: NDArray[np.int64], /) -> None: ...
    def use_float_times(self, times: NDArray[np.float64], /) -> None: ...
    def use_gpu(self, gpu: int, /) -> None: ...

class LinkOptions:
    def use_negatives(self, kind: Negatives, amount: float, checked: bool, /) -> None: ...
    def exclude(self, edges: Exclude, /) -> None: ...

class StreamOptions:
    batch_size: int
    shuffle: bool
    drop_last: bool
    epoch: int
    rank: int
    world_size: int
    read_ahead: int | None
    read_ahead_bytes: int
    even: bool
    first_batch: int

class ReadOptions:
    source_column: str
    target_column: str
    weight_column: str
    time_column: str
    header: bool | None
    ids: IdPolicy
    num_nodes: int | None

class LoadOptions:
    undirected: bool
    coalesce: bool
    overwrite: bool
    temporary: bool

class Tensor:
    dtype: str
    shape: list[int]
    gpu: int | None
    def to_dlpack(self, versioned: bool, /) -> Any: ...
    def record_stream(self, stream: int, /) -> None: ...
    def host_bytes(self) -> NDArray[np.uint8]: ...

class Batch:
    node: Tensor
    row: Tensor
    col: Tensor
    edge: Tensor
    edge_index: Tensor
    num_sampled_nodes: list[int]
    num_sampled_edges: list[int]
    seed: int
    node_attrs: dict[str, Tensor]
    edge_attrs: dict[str, Tensor]
    batch: Tensor
    def links(self) -> tuple[NDArray[np.int64], NDArray[np.int64], int]: ...

class Stream:
    size: int
    position: int
    seed: int
    order: NDArray[np.int64]
    def next(self) -> Batch | None: ...

class Graph:
    def info_json(self) -> str: ...
    def sample(self, seeds: _Ids, options: SampleOptions, /) -> Batch: ...
    def subgraph(self, nodes: _Ids, options: SampleOptions, /) -> Batch: ...
    def stream(self, seeds: _Ids, options: SampleOptions, stream: StreamOptions, /) -> Stream: ...
    def sample_links(
        self, sources: _Ids, targets: _Ids, options: SampleOptions, links: LinkOptions, /
    ) -> Batch: ...
    def stream_links(
        self,
        sources: _Ids,
        targets: _Ids,
        options: SampleOptions,
        links: LinkOptions,
        stream: StreamOptions,
        /,
    ) -> Stream: ...
    def csc(self) -> tuple[_Ids, _Ids, _Ids, _Ids, _Ids]: ...
    def attribute_bytes(self, name: str, of_edges: bool, /) -> NDArray[np.uint8]: ...
    def split(self, name: str, /) -> NDArray[np.int64]: ...
    def nodes_on(self, rank: int, /) -> NDArray[np.int64]: ...
    def owner(self, node: int, /) -> int: ...
    def to_index(self, ids: list[str], /) -> NDArray[np.int64]: ...
    def to_ids(self, nodes: _Ids, /) -> list[str]: ...

class EdgeFile:
    sources: NDArray[np.uint32]
    targets: NDArray[np.uint32]
    num_nodes: int
    mapped: bool
    times_are_dates: bool
    notes: list[str]
    def find(self, ids: list[str], /) -> NDArray[np.int64]: ...
    def read_attribute(self, path: bytes, labels: bool, /) -> _Packed: ...

class Client:
    runtime_dir: bytes
    rank: int
    num_ranks: int
    @staticmethod
    def connect(runtime_dir: bytes, reconnect_ms: int, silence_ms: int, /) -> Client: ...
    def serves(self, gpu: int, /) -> bool: ...
    def graph(self, name: str, version: int | None) -> Graph: ...
    def drop(self, name: str, /) -> None: ...
    def names(self) -> list[str]: ...
    def status_json(self) -> str: ...
    def load(
        self,
        name: str,
        sources: _Ids,
        targets: _Ids,
        nodes: EdgeFile,
        node_attrs: dict[str, _Packed],
        edge_attrs: dict[str, _Packed],
        splits: dict[str, _Ids],
        weight_attr: str,
        time_attr: str,
        partitioner: Partitioner,
        owners: _Ids,
        options: LoadOptions,
        /,
    ) -> Graph: ...

def columns_named_like_ends(names: list[str], /) -> tuple[int, int] | None: ...
def collect_numbers(sources: _Ids, targets: _Ids, options: ReadOptions, /) -> EdgeFile: ...
def collect_texts(sources: list[str], targets: list[str], options: ReadOptions, /) -> EdgeFile: ...
def read_edge_file(path: bytes, options: ReadOptions, /) -> EdgeFile: ...
