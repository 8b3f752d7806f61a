import enum
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

_Ids = NDArray[Any]
_Keys = NDArray[np.uint32]
_Lists = list[tuple[str, _Ids]]
_Packed = tuple[str, list[int], NDArray[np.uint8]]
_Types = list[tuple[NodeFile, dict[str, _Packed], dict[str, _Ids]]]
_Relations = list[tuple[str, _Ids, _Ids, dict[str, _Packed]]]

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

class Partitioner(enum.Enum):
    auto = 0
    range = 1
    hash = 2
    table = 3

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
    """It also has an attribute for each option that it lists."""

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
    source_column: str
    target_column: str
    weight_column: str
    time_column: str
    header: bool | None
    ids: IdPolicy
    num_nodes: int | None
    format: Format
    encoding: str
    undirected: bool
    date_format: str
    has_node_tables: bool
    def set_own_options(self, relation: str, texts: list[str], format: Format, /) -> None: ...
    def use_networkx_reader(self, command: list[bytes], /) -> None: ...
    def leave_ids_undecided(self) -> None: ...
    def keep_to_limits_of(self, client: Client, /) -> None: ...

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
    def sample(self, seeds: _Lists, options: SampleOptions, /) -> Batch: ...
    def subgraph(self, nodes: _Lists, options: SampleOptions, allow_repeats: bool, /) -> Batch: ...
    def block_layout(self, batch: Batch, options: SampleOptions, /) -> tuple[Any, Any]: ...
    def queue(self, links: LinkOptions, read_ahead_bytes: int, /) -> BatchQueue: ...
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

class NodeFile:
    type: str
    num_nodes: int
    mapped: bool
    def __init__(self, node_type: str, num_nodes: int, /) -> None: ...
    def find(self, ids: list[str], /) -> NDArray[np.int64]: ...
    def allow_more(self) -> None: ...
    def splits_in_mask(
        self, name: str, dtype: str, shape: list[int], raw: NDArray[np.uint8], /
    ) -> dict[str, _Ids]: ...
    def read_nodes(self, path: bytes, options: ReadOptions, remarks: Remarks, /) -> _Keys: ...

class Remarks:
    notes: list[str]
    warnings: list[str]
    def warn_of_zeros(self, count: int, /) -> None: ...

class AttributeKind(enum.Enum):
    features = ...
    labels = ...
    times = ...
    other = ...
    members = ...

class ColumnChoice:
    values: list[str]
    shares_table: bool
    def __init__(self, id_column: str, values: list[str], /) -> None: ...
    def keep_from_features(self, columns: list[str], is_same_table: bool, /) -> None: ...

class NodeColumns:
    id: int
    values: list[int]
    left_out: list[int]
    rivals: list[int]
    def yields_to(self, rivals_nodes: int, own_nodes: int, /) -> bool: ...

class AttributeTable:
    columns: list[str]
    keys: _Keys

class NodeNumbering:
    def __init__(self, nodes: NodeFile, options: ReadOptions, /) -> None: ...
    def read_file(
        self, path: bytes, kind: AttributeKind, choice: ColumnChoice, options: ReadOptions, /
    ) -> AttributeTable: ...
    def keys_of_texts(self, ids: list[str], column: str, what: str, /) -> _Keys: ...
    def keys_of_numbers(self, ids: _Ids, column: str, what: str, /) -> _Keys: ...
    def count_known(self, ids: list[str], /) -> int: ...
    def expect_array(self) -> None: ...
    def order_by(self, keys: _Keys, /) -> None: ...
    def finish(self, remarks: Remarks, /) -> _Keys: ...
    def numbers_of(self, keys: _Keys, /) -> NDArray[np.int64]: ...
    def check_complete(self, keys: _Keys, what: str, /) -> None: ...
    def by_node(
        self, table: AttributeTable, name: str, remarks: Remarks, /
    ) -> tuple[_Packed, bool]: ...

class GraphFile:
    remarks: Remarks
    weight_attr: str
    time_attr: str
    times_are_dates: bool
    def complete(self, options: LoadOptions, /) -> None: ...
    def dated_attributes(self) -> list[str]: ...
    def take_types(self) -> _Types: ...
    def take_relations(self) -> _Relations: ...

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
    def load(
        self,
        name: str,
        types: _Types,
        relations: _Relations,
        roles: tuple[str, str, bool],
        partitioner: Partitioner,
        owners: _Ids,
        options: LoadOptions,
        /,
    ) -> Graph: ...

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
def choose_columns(
    names: list[str], kind: AttributeKind, choice: ColumnChoice, what: str, /
) -> NodeColumns: ...
def columns_named_like_ends(names: list[str], relation: str, /) -> tuple[int, int] | None: ...
def collect_numbers(sources: _Ids, targets: _Ids, options: ReadOptions, /) -> GraphFile: ...
def collect_texts(sources: list[str], targets: list[str], options: ReadOptions, /) -> GraphFile: ...
def join_tables(
    tables: list[tuple[str, GraphFile]], options: ReadOptions, counts: dict[str, int], /
) -> GraphFile: ...
def warning_of_two_kinds(source: str, target: str, /) -> str: ...
def is_relation_column(name: str, /) -> bool: ...
def labels_in(cells: list[str], column: str, what: str, /) -> _Packed: ...
def times_in(texts: list[str], date_format: str, what: str, /) -> tuple[_Packed, bool]: ...
def part_files(paths: list[bytes], /) -> list[bytes]: ...
def read_networkx_archive(path: bytes, options: ReadOptions, /) -> GraphFile: ...
def read_graph(paths: list[bytes], options: ReadOptions, /) -> GraphFile: ...
def read_relations(
    files: list[tuple[str, list[bytes]]], options: ReadOptions, counts: dict[str, int], /
) -> GraphFile: ...
