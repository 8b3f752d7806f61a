"""A graph's node types and relations, and the ways in which callers name them.

A plain graph has one of each, named "".
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from hopd import _arguments
from hopd._errors import ArgumentError, WrongTypeError


def parts_of(relation: str) -> tuple[str, str, str]:
    """Splits "SRC:REL:DST". Only the middle name may hold a colon."""
    source, _, rest = relation.partition(":")
    middle, _, target = rest.rpartition(":")
    return source, middle, target


def relation_name(given: Any) -> str:
    """Returns "SRC:REL:DST", given either that or a tuple of the three names."""
    parts = parts_of(given) if isinstance(given, str) else given
    is_triple = isinstance(parts, tuple) and len(parts) == 3
    if not is_triple or not all(isinstance(each, str) and each for each in parts):
        raise WrongTypeError(
            f"{given!r} names no relation. Give 'SRC:REL:DST', or a tuple of three."
        )
    if ":" in parts[0] + parts[2]:
        raise ArgumentError(f"a node type of {given!r} has a ':' in its name. Rename it.")
    return _arguments.text(":".join(parts), "a relation")


def _one_of(matches: list[str], given: Any, known: Iterable[str], what: str) -> str:
    if len(matches) == 1:
        return matches[0]
    if not any(known):
        raise ArgumentError(f"{given!r} names a {what}, but the graph is not typed. Leave it out.")
    fault = f"several {what}s" if given is None else f"no one {what} {given!r}"
    raise ArgumentError(f"the graph has {fault}. Name one of {', '.join(map(repr, known))}.")


@dataclass(frozen=True)
class Schema:
    counts: dict[str, int]  # The count of nodes of each type.
    relations: list[str]

    @property
    def is_typed(self) -> bool:
        return "" not in self.counts

    def node_type(self, given: Any) -> str:
        """Resolves a node type's name. None means the graph's only type."""
        matches = [each for each in self.counts if given is None or each == given]
        return _one_of(matches, given, self.counts, "node type")

    def relation(self, given: Any) -> str:
        """Resolves a relation by its full name, or if unique by its middle name or two types."""
        if isinstance(given, str) and given in self.relations:
            return given
        matches = [
            each for each in self.relations if given is None or given in (each, parts_of(each))
        ]
        if not matches:
            matches = [
                each for each in self.relations if given in (parts_of(each)[1], parts_of(each)[::2])
            ]
        return _one_of(matches, given, self.relations, "relation")

    def nodes(self, given: Any, what: str, node_type: str | None) -> NDArray[Any]:
        return _arguments.nodes(given, what, self.counts[self.node_type(node_type)])

    def lists(self, given: Any, what: str) -> dict[str, NDArray[Any]]:
        """Returns nodes by type, given a dict, a (type, nodes) pair, or nodes of the only type."""
        is_pair = isinstance(given, tuple) and len(given) == 2
        if is_pair and self.is_typed and isinstance(given[0], str):
            given = dict([given])
        by_type = given if isinstance(given, Mapping) else {None: given}
        return {
            self.node_type(name): self.nodes(nodes, what, name) for name, nodes in by_type.items()
        }
