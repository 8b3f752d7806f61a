"""The arguments of `Client.load` that say how to read its data."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from hopd import _arguments, _core, _programs
from hopd._errors import ArgumentError, WrongTypeError
from hopd._frames import Column, column_for
from hopd._schema import relation_name

MOST_NODES = 2**32 - 1


@dataclass(frozen=True)
class Reading:
    client: _core.Client
    num_nodes: int | Mapping[str, int] | None
    src: Column
    dst: Column
    header: bool | None
    ids: str
    format: str | Mapping[Any, str]
    date_format: str | Mapping[Any, str] | None
    encoding: str | None
    weight: Column
    time: Column
    undirected: bool
    has_node_tables: bool

    def _columns(self) -> list[Column]:
        return [self.src, self.dst, self.weight, self.time, self.date_format]

    def relations_named(self) -> set[str]:
        """Those that have arguments of their own."""
        dicts = (each for each in [*self._columns(), self.format] if isinstance(each, Mapping))
        return {relation_name(name) for each in dicts for name in each}

    def format_for(self, relation: str) -> _core.Format:
        return _arguments.choice(
            _core.Format, column_for(relation, self.format) or "auto", "format"
        )

    def date_format_for(self, relation: str) -> str:
        return _for_all(column_for(relation, self.date_format))

    def counts(self, typed: bool) -> dict[str, int]:
        if self.num_nodes is None:
            return {}
        if typed != isinstance(self.num_nodes, Mapping):
            raise WrongTypeError(
                "num_nodes is a dict by type for a dict of relations, and else a number. Give that."
            )
        given = self.num_nodes if isinstance(self.num_nodes, Mapping) else {"": self.num_nodes}
        return {
            _arguments.text(name, "a node type"): _arguments.whole_number(
                count, "num_nodes", most=MOST_NODES
            )
            for name, count in given.items()
        }

    def options(self, typed: bool = False) -> _core.ReadOptions:
        if (self.src is None) != (self.dst is None):
            raise ArgumentError("only one of src and dst is given. Give both, or neither.")
        options = _core.ReadOptions()
        options.ids = _arguments.choice(_core.IdPolicy, self.ids, "ids")
        if (count := self.counts(typed).get("")) is not None:
            options.num_nodes = count
        options.source_column, options.target_column = _for_all(self.src), _for_all(self.dst)
        options.encoding = _arguments.text(self.encoding or "", "encoding")
        options.date_format, options.has_node_tables = (
            _for_all(self.date_format),
            self.has_node_tables,
        )
        return options

    def file_options(self, typed: bool) -> _core.ReadOptions:
        options = self.options(typed)
        options.keep_to_limits_of(self.client)
        options.format = self.format_for("")
        options.use_networkx_reader([os.fsencode(each) for each in _programs.networkx_reader()])
        options.weight_column, options.time_column = _for_all(self.weight), _for_all(self.time)
        for relation in self.relations_named():
            columns = (
                column_for(relation, each) if isinstance(each, Mapping) else None
                for each in self._columns()
            )
            options.set_own_options(
                relation, [_for_all(each) for each in columns], self.format_for(relation)
            )
        options.undirected = self.undirected
        if self.header is not None:
            options.header = bool(self.header)
        return options


def _for_all(column: Column) -> str:
    is_one = column is not None and not isinstance(column, Mapping)
    return _arguments.text(str(column), "a column's name") if is_one else ""
