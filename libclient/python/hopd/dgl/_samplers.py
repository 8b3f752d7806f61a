"""DGL's samplers, as descriptions of a job for the daemon."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NoReturn

import dgl
import torch
from numpy.typing import NDArray

from hopd import _arguments
from hopd._errors import ArgumentError, UnsupportedError, refuse
from hopd._frameworks import EdgeKey
from hopd._loaders._source import Source
from hopd._options import Strategy


def relation_in(source: Source, name: Any) -> EdgeKey:
    """DGL names even a plain graph's relation, and that name is ignored."""
    return source.edge_key(name if source.is_typed else None)


def by_relation(source: Source, given: Any) -> dict[EdgeKey, Any]:
    named = given if isinstance(given, Mapping) else {None: given}
    return {relation_in(source, name): each for name, each in named.items()}


class NeighborSampler:
    """Takes the arguments of `dgl.dataloading.NeighborSampler`: the seeds' fanout is the last.

    The prefetch arguments are ignored, since every attribute comes with the batch. `strategy` is
    new, and is as in `hopd.Graph.sample`.
    """

    def __init__(
        self,
        fanouts: Iterable[int | Mapping[Any, int]],
        edge_dir: str = "in",
        prob: str | None = None,
        mask: str | None = None,
        replace: bool = False,
        prefetch_node_feats: Any = None,
        prefetch_labels: Any = None,
        prefetch_edge_feats: Any = None,
        output_device: Any = None,
        fused: bool = True,
        *,
        strategy: Strategy | None = None,
    ) -> None:
        refuse("NeighborSampler", edge_dir=edge_dir != "in" and edge_dir)
        if [prob, mask, strategy].count(None) < 2:
            raise ArgumentError("prob, mask and strategy each choose the draws. Give one.")
        self.fanouts: list[Any] = (
            list(fanouts) if isinstance(fanouts, list | tuple) else _arguments.fanouts(fanouts)
        )
        _arguments.fanouts([0 if isinstance(each, Mapping) else each for each in self.fanouts])
        self.prob = prob or mask
        self.strategy = strategy
        self.replace = replace
        self.output_device = output_device

    def sample(self, g: Any, seed_nodes: Any, exclude_eids: Any = None) -> NoReturn:
        """Always raises. DGL's own `as_edge_prediction_sampler` reads its signature."""
        raise UnsupportedError(
            "hopd's samplers only describe a job. Give this one to hopd.dgl.DataLoader."
        )

    def fanouts_for(self, source: Source) -> list[int] | dict[str, list[int]]:
        """Returns the fanouts in the daemon's order, with the seeds' hop first."""
        if not any(isinstance(each, Mapping) for each in self.fanouts):
            return _arguments.fanouts(self.fanouts[::-1])
        lists: dict[str, list[int]] = {name: [] for name in source.relations.values()}
        for given in reversed(self.fanouts):
            is_named = isinstance(given, Mapping)
            hop = by_relation(source, given) if is_named else dict.fromkeys(source.relations, given)
            checked: Any = source.fanouts({key: [each] for key, each in hop.items()}, "a fanout")
            for name, count in checked.items():
                lists[name] += count
        return lists


class MultiLayerFullNeighborSampler(NeighborSampler):
    """Takes every edge, for `num_layers` hops."""

    def __init__(self, num_layers: int, **kwargs: Any) -> None:
        super().__init__([-1] * _arguments.whole_number(num_layers, "num_layers"), **kwargs)


@dataclass(frozen=True)
class EdgePredictionSampler:
    sampler: Any
    exclude: Any
    reverse_eids: Any
    reverse_etypes: Mapping[Any, Any] | None
    negatives: dict[str, Any]  # For Graph.sample_links.

    @property
    def excludes_by_ends(self) -> bool:
        """Whether reverses must be found by their ends, because nothing gives their ids."""
        needs = {
            "reverse": None,
            "reverse_id": self.reverse_eids,
            "reverse_types": self.reverse_etypes,
        }
        return isinstance(self.exclude, str) and needs.get(self.exclude, True) is None

    def links_of(self, source: Source, relation: EdgeKey) -> dict[str, Any]:
        exclude = "reverse" if self.excludes_by_ends else None
        return {"relation": source.relations[relation], "exclude": exclude, **self.negatives}

    def excluded_ids(
        self, source: Source, relation: EdgeKey, given: Any
    ) -> dict[str, NDArray[Any]]:
        """`given` holds a batch's edge ids as DGL has them: a tensor, or a dict of one."""
        if self.exclude is None or self.excludes_by_ends:
            return {}
        if not isinstance(self.exclude, str):
            chosen = self.exclude(given) if callable(self.exclude) else self.exclude
            lists = by_relation(source, {} if chosen is None else chosen)
        else:
            lists = by_relation(source, given)
            own = lists[relation]
            if self.exclude == "reverse_id":
                reverses = torch.as_tensor(by_relation(source, self.reverse_eids)[relation])
                lists[relation] = torch.cat([own.cpu(), reverses[own.to(reverses.device)].cpu()])
            elif self.exclude == "reverse_types":
                twin = by_relation(source, self.reverse_etypes).get(relation)
                lists |= {} if twin is None else {relation_in(source, twin): own}
        return {
            source.relations[key]: _arguments.host_array(ids, "exclude").copy()
            for key, ids in lists.items()
        }


def as_edge_prediction_sampler(
    sampler: Any,
    exclude: Any = None,
    reverse_eids: Any = None,
    reverse_etypes: Any = None,
    negative_sampler: Any = None,
    prefetch_labels: Any = None,
) -> EdgePredictionSampler:
    """Takes the arguments of DGL's function. The loader's indices are then edge ids.

    Without `reverse_eids`, "reverse_id" drops every edge between a link's ends. `negative_sampler`
    is DGL's `Uniform` or `GlobalUniform`.
    """
    known = "self", "reverse", "reverse_id", "reverse_types"
    if isinstance(exclude, str) and exclude not in known:
        refuse("as_edge_prediction_sampler", exclude=exclude)
    negatives: dict[str, Any] = {}
    kinds = dgl.dataloading.negative_sampler
    if type(negative_sampler) is kinds.PerSourceUniform:
        negatives = {"negatives": "triplet", "amount": negative_sampler.k}
    elif type(negative_sampler) is kinds.GlobalUniform:
        negatives = {
            "negatives": "binary",
            "amount": negative_sampler.k,
            "check_negatives": True,
            "avoid_loops": negative_sampler.exclude_self_loops,
            "avoid_repeats": not negative_sampler.replace,
        }
    elif negative_sampler is not None:
        refuse("as_edge_prediction_sampler", negative_sampler=type(negative_sampler).__name__)
    _of_nodes(sampler)
    return EdgePredictionSampler(sampler, exclude, reverse_eids, reverse_etypes, negatives)


def described(given: Any) -> tuple[NeighborSampler, EdgePredictionSampler | None]:
    """Converts hopd's or DGL's sampler to a node sampler and, for links, a link sampler."""
    if type(given) is dgl.dataloading.EdgePredictionSampler:
        given = as_edge_prediction_sampler(
            given.sampler,
            given.exclude,
            given.reverse_eids,
            given.reverse_etypes,
            given.negative_sampler,
        )
    if isinstance(given, EdgePredictionSampler):
        return _of_nodes(given.sampler), given
    return _of_nodes(given), None


def _of_nodes(given: Any) -> NeighborSampler:
    """Refuses a subclass that could change the draws, since the daemon cannot run its code."""
    kinds = dgl.dataloading
    if type(given) in (kinds.NeighborSampler, kinds.MultiLayerFullNeighborSampler):
        return NeighborSampler(
            given.fanouts,
            given.edge_dir,
            given.prob,
            None,
            given.replace,
            output_device=given.output_device,
        )
    if (
        not isinstance(given, NeighborSampler)
        or hasattr(given, "sample_blocks")
        or type(given).sample is not NeighborSampler.sample
    ):
        refuse("DataLoader", graph_sampler=type(given).__name__)
    assert isinstance(given, NeighborSampler)
    return given
