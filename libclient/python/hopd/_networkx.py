"""Packs a NetworkX graph for libclient/import/formats/networkx.cpp.

As a script it reads a file's text from its input, in the format that its argument names, and
writes the archive to its output. It imports nothing of hopd's, so that it can run on its own.
"""

import io
import json
import re
import sys
import zipfile
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

_Edge = tuple[Any, Any, Mapping[Any, Any]]


def _column(values: list[Any]) -> NDArray[Any] | None:
    """Returns an array, with NaN where one is missing, or None unless all are numbers alike."""
    first = next((each for each in values if each is not None), None)
    if not isinstance(first, Real | np.bool_ | list | tuple) and not hasattr(first, "__array__"):
        return None
    try:
        missing = np.full(np.asarray(first).shape, np.nan)
        array = np.array([missing if each is None else np.asarray(each) for each in values])
    except (TypeError, ValueError, RuntimeError):
        return None
    return array if array.dtype.kind in "biuf" else None


def write_archive(
    graph: Any, file: IO[bytes], edges: list[_Edge] | None = None, lists_nodes: bool = True
) -> None:
    """`edges`, if given, lists the graph's edges in the order to write them."""
    edges = list(graph.edges(data=True)) if edges is None else edges
    places = {node: place for place, node in enumerate(graph)}
    ids = [str(node) for node in graph]
    if len(set(ids)) < len(ids):
        raise ValueError("two of its nodes are written alike, such as 1 and '1'. Rename one")
    arrays = {
        name: np.array([places[edge[end]] for edge in edges], np.int64)
        for end, name in enumerate(["sources", "targets"])
    }
    left_out: list[str] = []

    def attributes(rows: Iterable[Mapping[Any, Any]], defaults: Any) -> list[tuple[str, str]]:
        rows = list(rows)
        members = []
        for name in dict.fromkeys([*defaults, *(name for row in rows for name in row)]):
            if (array := _column([row.get(name, defaults.get(name)) for row in rows])) is None:
                left_out.append(str(name))
            else:
                members.append((str(name), str(len(arrays))))
                arrays[members[-1][1]] = array
        return members

    about = {
        "ids": ids,
        "directed": graph.is_directed(),
        "lists_nodes": lists_nodes,
        # NetworkX keeps GraphML's default values apart from the nodes and edges.
        "node_attrs": attributes(graph.nodes.values(), graph.graph.get("node_default", {})),
        "edge_attrs": attributes((edge[2] for edge in edges), graph.graph.get("edge_default", {})),
        "left_out": left_out,
    }
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("graph.json", json.dumps(about, ensure_ascii=False))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array)


def _parse_gml(nx: Any, text: str) -> Any:
    """NetworkX's own files have each node's name as its label. Others may have no labels."""
    graph = nx.parse_gml(text, label=None)
    labels = nx.get_node_attributes(graph, "label")
    if len(set(map(str, labels.values()))) < len(graph):
        return graph
    for attrs in graph.nodes.values():
        del attrs["label"]
    return nx.relabel_nodes(graph, labels)


def _parse_pajek(nx: Any, text: str) -> Any:
    """NetworkX reads one section of edges, and passes over what it does not know."""
    lines = [each for each in map(str.strip, text.splitlines()) if each and each[0] != "%"]
    lines = [
        line
        for line, below in zip(lines, [*lines[1:], "*"], strict=True)
        if not (line[0] == "*" and below[0] == "*") or line.lower().startswith("*vertices")
    ]
    sections = [each.split()[0].lower() for each in lines if each[0] == "*"]
    if sections[0] != "*vertices" or sections[1:] not in ([], ["*edges"], ["*arcs"], ["*matrix"]):
        raise ValueError(
            f"it has the sections {' '.join(sections)}. Save it with one of *Edges or *Arcs"
        )
    count = int(lines[0].split()[1])
    if len(lines) == 1 or lines[1][0] == "*":  # Unnamed vertices need no lines.
        lines[1:1] = (f"{number} {number}" for number in range(1, count + 1))
    graph = nx.parse_pajek(lines)
    if len(graph) != count:
        raise ValueError(f"it counts {count} vertices, but names {len(graph)}. Name each once")
    for attrs in graph.nodes.values():
        attrs.pop("id", None)
        if "x" in attrs:  # Else they would be taken for features and labels.
            attrs["pos"] = attrs.pop("x"), attrs.pop("y")
    return graph


def _parse_edge_list(nx: Any, text: str) -> tuple[Any, list[_Edge]]:
    """As in any edge list, edges run as they are written, and keep their order."""
    graph, edges = nx.MultiDiGraph(), []
    separator = re.search(r"([ \t,])\{", text)
    delimiter = separator[1] if separator and separator[1] != " " else None
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if not line or line[0] in "#%":
            continue
        try:
            one = nx.parse_edgelist([line], None, delimiter, nx.DiGraph)
            (edge,) = one.edges(data=True)
        except (TypeError, ValueError):
            raise ValueError(
                f"line {number} is not two ids and a dict of plain values. Correct it"
            ) from None
        graph.add_nodes_from(edge[:2])
        edges.append(edge)
    return graph, edges


def _convert(nx: Any, file_format: str, text: str, file: IO[bytes]) -> None:
    if file_format == "GraphML":
        if len(re.findall(r"<graph[\s>]", text)) > 1:
            raise ValueError("it holds several graphs. Save one")
        write_archive(nx.parse_graphml(text.lstrip()), file)
    elif file_format == "GEXF":
        write_archive(nx.read_gexf(io.StringIO(text.lstrip())), file)
    elif file_format == "GML":
        write_archive(_parse_gml(nx, text), file)
    elif file_format == "Pajek":
        write_archive(_parse_pajek(nx, text), file)
    else:
        graph, edges = _parse_edge_list(nx, text)
        write_archive(graph, file, edges, lists_nodes=False)


def _main(file_format: str) -> str | None:
    """Returns what went wrong."""
    import networkx

    content = sys.stdin.buffer.read()
    try:
        _convert(networkx, file_format, content.decode("utf-8-sig"), sys.stdout.buffer)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        return (
            f"line {line} is not UTF-8. Name the text's encoding with \037encoding\037, such as "
            "cp1252."  # The marks are kOptionMark.
        )
    except Exception as error:  # NetworkX's parsers raise nearly every kind.
        cause = " ".join(str(error).split()).rstrip(".") or type(error).__name__
        return f"reading it as {file_format} failed: {cause}. Or else save it as an edge list."
    return None


if __name__ == "__main__":
    sys.exit(_main(sys.argv[1]))
