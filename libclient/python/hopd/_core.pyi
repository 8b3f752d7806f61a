import enum
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

_Ids = NDArray[Any]
_OwnIds = _Ids | list[str]
_Lists = list[tuple[str, _Ids]]
_Packed = tuple[str, list[int], NDArray[np.uint8], bool]
_Message = list[bytes]

VERSION: str

STRATEGIES_THAT_REPLACE: list[str]

class IdPolicy(enum.Enum):
    auto = 0
    keep = 1
    map = 2

class Format(enum.Enum):
    auto = 0
    edges = 1
    metis = 2
    adjacency = 3
    triples = 4

class Reduce(enum.Enum):
    mean = 0
    sum = 1
    max = 2

class BlockOptions:
    aggregate: Reduce | None
    transposed: bool
    padded_nodes: dict[str, list[int]]
    padded_edges: dict[str, list[int]]
    def use_features(self, name: str, dtype: str, /) -> None: ...

class _Declared:
    """Options that also have an attribute for each entry of `declared`."""

    declared: ClassVar[list[tuple[str, type | list[str], str, str, int, int]]]
    def __getattr__(self, name: str) -> Any: ...
    def __setattr__(self, name: str, value: Any) -> None: ...

class SampleOptions(_Declared):
    blocks: BlockOptions | None
    fanouts: list[int]
    relation_fanouts: dict[str, list[int]]
    edge_ids: bool
    node_attrs: list[str]
    edge_attrs: list[str]
    def exclude_edges(self, relation: str, ids: NDArray[np.int64], /) -> None: ...
    def use_integer_times(self, times: NDArray[np.int64], /) -> None: ...
    def use_float_times(self, times: NDArray[np.float64], /) -> None: ...
    def use_gpu(self, gpu: int, /) -> None: ...

class WalkOptions(_Declared):
    relation: str
    def use_gpu(self, gpu: int, /) -> None: ...

class LinkOptions(_Declared):
    relation: str
    reverse_relation: str
    def use_weights(
        self, sources: NDArray[np.float64], targets: NDArray[np.float64], /
    ) -> None: ...

class StreamOptions(_Declared): ...

class AttributeInfo:
    name: str
    dtype: str
    shape: list[int]

class NodeTypeInfo:
    name: str
    num_nodes: int
    mapped_ids: bool
    attrs: list[AttributeInfo]
    splits: list[str]

class RelationInfo:
    name: str
    source_type: str
    target_type: str
    num_edges: int
    attrs: list[AttributeInfo]

class GraphInfo:
    name: str
    version: int
    unused_ids: int
    weight_attr: str
    time_attr: str
    times_are_dates: bool
    is_partitioned: bool
    node_types: list[NodeTypeInfo]
    relations: list[RelationInfo]

class ReadOptions:
    header: bool | None
    ids: IdPolicy
    encoding: str
    undirected: bool
    has_node_tables: bool
    edge_columns: list[str]
    names_table_layout: bool
    def name_columns(self, relation: str, texts: list[str], format: Format, /) -> None: ...
    def keep_to_limits_of(self, client: Client, /) -> None: ...

class LoadOptions:
    undirected: bool
    coalesce: bool
    overwrite: bool
    temporary: bool
    def store(self, attribute: str, dtype: str, /) -> None: ...

class Tensor:
    dtype: str
    shape: list[int]
    gpu: int | None
    def to_dlpack(self, versioned: bool, /) -> Any: ...
    def allow_any_stream(self) -> None: ...
    def host_bytes(self) -> NDArray[np.uint8]: ...

class SampledNodes:
    node: Tensor
    batch: Tensor
    counts: list[int]
    attrs: dict[str, Tensor]

class SampledEdges:
    row: Tensor
    col: Tensor
    edge: Tensor
    edge_index: Tensor
    counts: list[int]
    attrs: dict[str, Tensor]

class Batch:
    seed: int
    version: int
    memory: Tensor
    def nodes(self) -> dict[str, SampledNodes]: ...
    def edges(self) -> dict[str, SampledEdges]: ...
    def links(self) -> tuple[NDArray[np.int64], NDArray[np.int64], int]: ...
    def fence(self, stream: int, /) -> None: ...

class Epoch:
    order: NDArray[np.int64]
    def __init__(self, count: int, seed: int, options: StreamOptions, /) -> None: ...
    def seed_of(self, batch: int, /) -> int: ...

class BatchQueue:
    room: int
    def push(self, seeds: _Lists, options: SampleOptions, /) -> None: ...
    def push_links(self, sources: _Ids, targets: _Ids, options: SampleOptions, /) -> None: ...
    def pop(self) -> Batch: ...

class Stream:
    size: int
    position: int
    seed: int
    order: NDArray[np.int64]
    def next(self) -> Batch | None: ...

class Graph:
    info: GraphInfo
    def info_json(self) -> str: ...
    def newest(self) -> Graph: ...
    def following(self) -> Graph: ...
    def sample(self, seeds: _Lists, options: SampleOptions, /) -> Batch: ...
    def subgraph(self, nodes: _Lists, options: SampleOptions, allow_repeats: bool, /) -> Batch: ...
    def block_layout(self, batch: Batch, options: SampleOptions, /) -> tuple[Any, Any]: ...
    def queue(self, links: LinkOptions, read_ahead_bytes: int | None, /) -> BatchQueue: ...
    def stream(self, seeds: _Lists, options: SampleOptions, stream: StreamOptions, /) -> Stream: ...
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
    def walk(self, starts: _Ids, options: WalkOptions, /) -> tuple[Tensor, int]: ...
    def csc(self, relation: str, /) -> tuple[_Ids, _Ids, _Ids, _Ids, _Ids]: ...
    def attribute_bytes(self, name: str, of_edges: bool, owner: str, /) -> NDArray[np.uint8]: ...
    def split(self, name: str, node_type: str, /) -> NDArray[np.int64]: ...
    def nodes_on(self, rank: int, node_type: str, /) -> NDArray[np.int64]: ...
    def owner(self, node: int, node_type: str, /) -> int: ...
    def to_index(self, ids: list[str], node_type: str, /) -> NDArray[np.int64]: ...
    def find_index(self, ids: list[str], node_type: str, /) -> NDArray[np.int64]: ...
    def nodes(self, node_type: str, /) -> NDArray[np.int64]: ...
    def to_ids(self, nodes: _Ids, node_type: str, /) -> list[str]: ...

class Filling:
    def wait(self) -> None: ...

class Source:
    @staticmethod
    def of_files(paths: list[bytes], /) -> Source: ...
    @staticmethod
    def of_stream(capsule: object, index: list[str], /) -> Source: ...
    @staticmethod
    def of_columns(names: list[str], read: Callable[[int], Any], index: list[str], /) -> Source: ...

class NodeFile:
    type: str
    num_nodes: int
    mapped: bool
    why_mapped: _Message

class GraphFile:
    types: list[NodeFile]
    relations: list[str]
    weight_attr: str
    time_attr: str
    times_are_dates: bool
    @staticmethod
    def read(
        sources: list[tuple[str, Source]], counts: dict[str, int], options: ReadOptions, /
    ) -> GraphFile: ...
    @staticmethod
    def read_networkx(path: bytes, options: ReadOptions, count: int | None) -> GraphFile: ...
    def add_type(self, name: str, count: int, may_grow: bool, /) -> None: ...
    def add_relation(self, name: str, sources: _Ids, targets: _Ids, /) -> None: ...
    def add_node_attr(self, node_type: int, name: str, values: _Packed, /) -> None: ...
    def add_edge_attr(self, relation: int, name: str, values: _Packed, /) -> None: ...
    def add_nodes(
        self,
        node_type: int,
        attrs: list[tuple[str, Source | _Packed]],
        columns: list[list[str]],
        time_attr: str,
        options: ReadOptions,
        /,
    ) -> None: ...
    def add_masks(self, node_type: int, name: str, mask: _Packed, /) -> bool: ...
    def add_split(self, node_type: int, name: str, nodes: _Ids, /) -> None: ...
    def read_split(
        self, node_type: int, name: str, source: Source, options: ReadOptions, /
    ) -> None: ...
    def warn_of_zeros(self, count: int, /) -> None: ...
    def holds_dates(self, name: str, /) -> bool | None: ...
    def reverse_edges(self) -> None: ...
    def take_remarks(self) -> tuple[list[_Message], list[_Message]]: ...
    def send(
        self,
        client: Client,
        name: str,
        options: LoadOptions,
        method: bytes,
        owners: _Ids | None,
        hot_rows: str,
        replicas: int,
    ) -> Graph: ...
    def send_share(
        self,
        client: Client,
        name: str,
        options: LoadOptions,
        by_range: bool,
        owners: _Ids | None,
        replicas: int,
        row_nodes: list[tuple[str, str, _Ids]],
        rank: int,
        all_gather: Callable[[bytes], list[bytes]],
    ) -> Graph: ...

class UpdateBuilder:
    def __init__(self, newest: Graph, /) -> None: ...
    def change_edges(
        self, removes: bool, relation: str, sources: _OwnIds, targets: _OwnIds, /
    ) -> None: ...
    def read_edges(
        self, removes: bool, relation: str, source: Source, options: ReadOptions, reverse: bool, /
    ) -> None: ...
    def add_count(self, node_type: str, count: int, /) -> None: ...
    def add_nodes(self, node_type: str, nodes: _OwnIds, /) -> None: ...
    def erase_nodes(self, node_type: str, nodes: _OwnIds, /) -> None: ...
    def set_node_rows(
        self, node_type: str, name: str, rows: _Packed, ids: _OwnIds | None, converts: bool, /
    ) -> None: ...
    def set_edge_rows(
        self, relation: str, name: str, rows: _Packed, ids: _Ids | None, converts: bool, /
    ) -> None: ...
    def drop_node_attr(self, node_type: str, name: str, /) -> None: ...
    def drop_edge_attr(self, relation: str, name: str, /) -> None: ...
    def set_split(self, node_type: str, name: str, nodes: _OwnIds, /) -> None: ...
    def drop_split(self, node_type: str, name: str, /) -> None: ...
    def read_node_tables(
        self,
        node_type: str,
        attrs: list[tuple[str, Source]],
        columns: list[list[str]],
        options: ReadOptions,
        /,
    ) -> None: ...
    def read_ids(self, node_type: str, source: Source, options: ReadOptions, /) -> list[str]: ...
    def store(self, attribute: str, dtype: str, /) -> None: ...
    def take_remarks(self) -> tuple[list[_Message], list[_Message]]: ...
    def send(self) -> Graph: ...

class Client:
    runtime_dir: bytes
    rank: int
    num_ranks: int
    @staticmethod
    def connect(runtime_dir: bytes, reconnect_ms: int | None, silence_ms: int, /) -> Client: ...
    def serves(self, gpu: int, /) -> bool: ...
    def graph(self, name: str, version: int | None) -> Graph: ...
    def drop(self, name: str, /) -> None: ...
    def names(self) -> list[str]: ...
    def status_json(self) -> str: ...

def gather(
    table: NDArray[np.uint8], ids: NDArray[np.int64], out: NDArray[np.uint8], threads: int, /
) -> Filling: ...
def gather_on_gpu(
    table: int,
    table_rows: int,
    row_bytes: int,
    ids: int,
    count: int,
    out: int,
    gpu: int,
    stream: int,
    /,
) -> bool: ...
def copy(table: NDArray[np.uint8], out: NDArray[np.uint8], threads: int, /) -> Filling: ...
def snapshot_at_forks(shared: NDArray[np.uint8], /) -> object: ...
def part_files(paths: list[bytes], /) -> list[bytes]: ...
def check_partitioner(method: bytes, /) -> None: ...
def new_key_pair() -> tuple[str, str]: ...
def matches_a_file(pattern: bytes, /) -> bool: ...
def times_in(
    texts: list[str], date_format: str, what: str, /
) -> tuple[str, NDArray[np.uint8], bool]: ...
