"""DGL's samplers, as descriptions of a job for the daemon."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NoReturn

import dgl

from hopd import _arguments, _loader
from hopd._errors import ArgumentError, UnsupportedError
from hopd._options import Strategy
from hopd._schema import Schema


def relation_in(schema: Schema, name: Any) -> str:
    """DGL names even a plain graph's."""
    return schema.relation(name if schema.is_typed else None)


class NeighborSampler:
    """Takes the arguments of `dgl.dataloading.NeighborSampler`: the seeds' fanout is the last.

    Prefetching needs no asking, since every attribute comes with the batch. `strategy` is new, and
    as in `hopd.Graph.sample`.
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
        _loader.refuse("NeighborSampler", edge_dir=edge_dir != "in" and edge_dir)
        if [prob, mask, strategy].count(None) < 2:
            raise ArgumentError("prob, mask and strategy each choose the draws. Give one.")
        self.fanouts: list[Any] = (
            list(fanouts) if isinstance(fanouts, list | tuple) else _arguments.fanouts(fanouts)
        )
        _arguments.fanouts([0 if isinstance(each, Mapping) else each for each in self.fanouts])
        self.prob = prob or mask
        self.strategy = strategy or ("uniform" if self.prob is None else "weighted")
        self.replace = replace
        self.output_device = output_device

    def sample(self, g: Any, seed_nodes: Any, exclude_eids: Any = None) -> NoReturn:
        """DGL's own `as_edge_prediction_sampler` looks at its arguments."""
        raise UnsupportedError(
            "hopd's samplers only describe a job. Give this one to hopd.dgl.DataLoader."
        )

    def fanouts_for(self, schema: Schema) -> list[int] | dict[str, list[int]]:
        """The seeds' first."""
        if not any(isinstance(each, Mapping) for each in self.fanouts):
            return _arguments.fanouts(self.fanouts[::-1])
        by_relation: dict[str, list[int]] = {name: [] for name in schema.relations}
        for given in reversed(self.fanouts):
            hop = dict.fromkeys(by_relation, given)
            if isinstance(given, Mapping):
                hop = {relation_in(schema, name): count for name, count in given.items()}
            schema.require_every_relation(hop, "a fanout")
            for name, count in hop.items():
                by_relation[name] += _arguments.fanouts([count])
        return by_relation


class MultiLayerFullNeighborSampler(NeighborSampler):
    """Takes every edge, for so many hops."""

    def __init__(self, num_layers: int, **kwargs: Any) -> None:
        super().__init__([-1] * _arguments.whole_number(num_layers, "num_layers"), **kwargs)


@dataclass(frozen=True)
class EdgePredictionSampler:
    sampler: NeighborSampler
    links: dict[str, Any]  # For Graph.stream_links.
    reverse_etypes: Mapping[Any, Any]

    def links_of(self, schema: Schema, relation: str) -> dict[str, Any]:
        if not self.reverse_etypes:
            return self.links
        reverses = {relation_in(schema, name): each for name, each in self.reverse_etypes.items()}
        if relation not in reverses:
            return self.links | {"exclude": "self"}
        return self.links | {"reverse_relation": relation_in(schema, reverses[relation])}


def as_edge_prediction_sampler(
    sampler: Any,
    exclude: str | None = None,
    reverse_eids: Any = None,
    reverse_etypes: Any = None,
    negative_sampler: Any = None,
    prefetch_labels: Any = None,
) -> EdgePredictionSampler:
    """Takes the arguments of DGL's function. The loader's indices are then edge ids.

    `exclude` goes by an edge's ends, so "reverse_id" needs no `reverse_eids`. `negative_sampler` is
    DGL's `Uniform` or `GlobalUniform`.
    """
    excluded = {
        None: None,
        "self": "self",
        "reverse_id": "reverse",
        "reverse": "reverse",
        "reverse_types": "reverse",
    }
    if not isinstance(exclude, str | None) or exclude not in excluded:
        _loader.refuse("as_edge_prediction_sampler", exclude=exclude)
    links: dict[str, Any] = {"exclude": excluded[exclude]}
    kinds = dgl.dataloading.negative_sampler
    if type(negative_sampler) is kinds.PerSourceUniform:
        links |= {"negatives": "triplet", "amount": negative_sampler.k}
    elif type(negative_sampler) is kinds.GlobalUniform:
        links |= {"negatives": "binary", "amount": negative_sampler.k, "check_negatives": True}
    elif negative_sampler is not None:
        _loader.refuse(
            "as_edge_prediction_sampler", negative_sampler=type(negative_sampler).__name__
        )
    return EdgePredictionSampler(
        _of_nodes(sampler), links, (reverse_etypes or {}) if exclude == "reverse_types" else {}
    )


def described(given: Any) -> tuple[NeighborSampler, EdgePredictionSampler | None]:
    """From hopd's samplers or DGL's own. The second is for links."""
    if type(given) is dgl.dataloading.EdgePredictionSampler:
        given = as_edge_prediction_sampler(
            given.sampler, given.exclude, None, given.reverse_etypes, given.negative_sampler
        )
    if isinstance(given, EdgePredictionSampler):
        return given.sampler, given
    return _of_nodes(given), None


def _of_nodes(given: Any) -> NeighborSampler:
    """A subclass could change the draws, in code that the daemon cannot run."""
    if type(given) in (
        dgl.dataloading.NeighborSampler,
        dgl.dataloading.MultiLayerFullNeighborSampler,
    ):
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
        _loader.refuse("DataLoader", graph_sampler=type(given).__name__)
    assert isinstance(given, NeighborSampler)
    return given
