"""The arguments about files and frames, which `Client.load` and `Graph.update` share."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hopd import _arguments, _core, _frames
from hopd._errors import ArgumentError, WrongTypeError
from hopd._schema import relation_name

# A name, or a number from 1. For a typed graph, also a dict of those by relation.
Column = str | int | Mapping[Any, str | int] | None


def read_options(client: _core.Client, data: Any, given: dict[str, Any]) -> _core.ReadOptions:
    options = _core.ReadOptions()
    if (given["src"] is None) != (given["dst"] is None):
        raise ArgumentError("only one of src and dst is given. Give both, or neither.")
    options.ids = _arguments.choice(_core.IdPolicy, given["ids"], "ids")
    options.encoding = _arguments.text(given["encoding"] or "", "encoding")
    options.undirected = bool(given.get("undirected"))
    options.has_node_tables = any(
        _has_table(given[each]) for each in ("features", "labels", "node_attrs")
    )
    if given["header"] is not None:
        options.header = bool(given["header"])
    if not isinstance(given["edge_attrs"], Mapping | None):
        options.edge_columns = _arguments.names(given["edge_attrs"], "a name in edge_attrs")
    if options.has_node_tables or _has_table(data):
        options.keep_to_limits_of(client)

    # Weights or times that name an attribute of the caller's are no column of the edges.
    attrs = _names_in(given["node_attrs"]) | _names_in(given["edge_attrs"])
    by_relation: dict[str, dict[str, Any]] = {"": {}}
    for key in ("src", "dst", "weight", "time", "date_format", "format"):
        value = given[key]
        if isinstance(value, Mapping):
            for relation, own in value.items():
                by_relation.setdefault(relation_name(relation), {})[key] = own
        elif key not in ("weight", "time") or (_text(value) not in attrs and _has_table(data)):
            by_relation[""][key] = value
    for relation, own in by_relation.items():
        texts = [_text(own.get(key)) for key in ("src", "dst", "weight", "time", "date_format")]
        kind = _arguments.choice(_core.Format, own.get("format") or "auto", "format")
        options.name_columns(relation, texts, kind)
    return options


def narrow_types(store: Any) -> dict[str, str]:
    if not isinstance(store, Mapping | None):
        raise WrongTypeError(f"store is {store!r}. Give a dict by attribute: {{'x': 'int8'}}.")
    types = {}
    for name, given in (store or {}).items():
        dtype = getattr(given, "__name__", str(given)).removeprefix("torch.").lower()
        if dtype not in ("int8", "bfloat16", "float16"):
            raise ArgumentError(
                f"store gives {name!r} the type {given!r}. Give 'int8', 'bfloat16' or 'float16'."
            )
        types[_arguments.text(name, "a name in store")] = dtype
    return types


def is_node_table(value: Any) -> bool:
    """A list of strings is one of ids or dates here, and not of part files."""
    return _frames.is_table(value) and not isinstance(value, list)


def _text(column: Any) -> str:
    return "" if column is None else _arguments.text(str(column), "a column's name")


def column_names(given: Any) -> list[str]:
    if given is None:
        return []
    names = list(map(_text, [given] if isinstance(given, str | int | np.integer) else given))
    if not names:
        raise ArgumentError("a list of columns is empty. Name some, or leave it out.")
    return names


def named(given: Any, what: str) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        raise WrongTypeError(
            f"{what} holds a {type(given).__name__}. Give a dict by name; "
            "for a typed graph, one for each type or relation."
        )
    return {_arguments.text(name, f"a name in {what}"): value for name, value in given.items()}


def _names_in(attrs: Any) -> set[Any]:
    """Returns the attributes' names, which for a typed graph lie one level down."""
    if not isinstance(attrs, Mapping):
        return set()
    return {
        name
        for key, value in attrs.items()
        for name in (value if isinstance(value, Mapping) else [key])
    }


def _has_table(given: Any) -> bool:
    if isinstance(given, Mapping):
        return any(map(_has_table, given.values()))
    return _frames.is_table(given)
