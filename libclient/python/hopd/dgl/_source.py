"""Keeps the daemon's copy of a DGL graph current, since DGL rereads its graph for each batch."""

from collections.abc import Mapping
from typing import Any

import dgl
import torch
from torch import Tensor

from hopd import _frameworks
from hopd._frameworks import EdgeKey, NodeKey
from hopd._loaders._seeding import Key, Seeding, TorchSeeding
from hopd._loaders._source import Topology

# Looking up one edge's probability costs about as much as comparing this many in bulk.
_COST_OF_A_LOOKUP = 20


class GraphReader:
    """Reads the topology for a `Source`, and tells when that is out of date."""

    def __init__(self, graph: Any, prob: str | None) -> None:
        self._graph, self.prob = graph, prob
        self._structure = None
        self._chances: dict[EdgeKey, Tensor] = {}  # Copies of the probabilities that were sent.

    def __call__(self) -> Topology:
        self._structure = self._graph._graph  # Adding or removing anything replaces it.
        self._chances = {key: each.clone() for key, each in self._current_chances().items()}
        # DGL treats probabilities that are not floats as a mask.
        values = {
            key: {self.prob or "": each.double() if each.itemsize == 2 else each}
            if each.is_floating_point()
            else {self.prob or "": each != 0}
            for key, each in self._chances.items()
        }
        counts, ends = _frameworks.structure_of(self._graph)
        return Topology(counts, ends, {}, values, _frameworks.gpu_of(self._graph))

    def has_new_structure(self) -> bool:
        return self._graph._graph is not self._structure

    def has_new_probabilities(self, expanded: Mapping[NodeKey, Tensor]) -> bool:
        """Whether `prob` has changed on the edges into `expanded`, the only ones a sample read.

        It compares values, because torch does not count every edit.
        """
        graph, current = self._graph, self._current_chances()
        if current.keys() != self._chances.keys():
            return True
        for key, now in current.items():
            sent = self._chances[key]
            if (now.shape, now.dtype, now.device) != (sent.shape, sent.dtype, sent.device):
                return True
            targets = expanded[key and key[2]].to(graph.device, graph.idtype)
            has_columns = any("csc" in each for each in graph.formats().values())
            if has_columns and graph.in_degrees(targets, key).sum() * _COST_OF_A_LOOKUP < len(now):
                ids = graph.in_edges(targets, "eid", key).long()
                now, sent = now[ids], sent[ids]
            if not torch.equal(now, sent):
                return True
        return False

    def _current_chances(self) -> dict[EdgeKey, Tensor]:
        if self.prob is None:
            return {}
        frames = {
            key: self._graph.edges[name].data
            for key, name in _frameworks.edge_stores(self._graph).items()
        }
        return {key: each[self.prob].detach() for key, each in frames.items() if self.prob in each}


class _SeedListener:
    """Intercepts `dgl.seed`, since DGL cannot be asked whether it has been seeded."""

    def __init__(self) -> None:
        self.was_called, self.generator = False, torch.Generator()
        self._set_seed = dgl.random._CAPI_SetSeed
        dgl.random._CAPI_SetSeed = self

    def __call__(self, seed: int) -> None:
        self._set_seed(seed)
        self.was_called = True
        self.generator.manual_seed(int(seed))


_listener = _SeedListener()


class _ListenersSeeding(TorchSeeding):
    @property
    def _generator(self) -> torch.Generator:
        return _listener.generator


class DglSeeding(Seeding):
    """Follows `dgl.seed`, once the script has called that."""

    def __init__(self, until_then: Seeding) -> None:
        super().__init__(until_then.given_seed)
        self._until_then, self._afterwards = until_then, _ListenersSeeding(None)

    @property
    def _current(self) -> Seeding:
        return self._afterwards if _listener.was_called else self._until_then

    def first_seed(self) -> int:
        return self._current.first_seed()

    def key_for_pass(self, due: Key, seed_is_fixed: bool) -> Key:
        return self._current.key_for_pass(due, seed_is_fixed)

    def disregard_past_seeding(self) -> None:
        self._current.disregard_past_seeding()
