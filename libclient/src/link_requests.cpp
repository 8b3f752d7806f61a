// A batch of links is a sample from their ends. Negatives are drawn here, from the batch's seed.
#include <fmt/format.h>
#include <hopd/graph.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <set>

#include "libclient/protocol/checks.h"
#include "libclient/protocol/relation_name.h"
#include "libclient/protocol/text.h"
#include "libclient/src/requests.h"

namespace hopd::detail {
namespace {

using Nodes = std::vector<std::int64_t>;
using Pair = std::pair<std::int64_t, std::int64_t>;

constexpr double kMostAmount = 1 << 20;

// With 9 in 10 of the candidates edges, one negative in 10^11 would still be after so many draws.
constexpr int kMostRedraws = 256;

Nodes distinct(Nodes nodes) {
  std::ranges::sort(nodes);
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  return nodes;
}

// A whole graph is looked up in the shared copy. A partitioned one must be asked.
std::set<Pair> edges_among(const Graph& graph, const RelationInfo& relation,
                           const std::vector<Pair>& pairs) {
  std::set<Pair> found;
  if (graph.info().parts.empty()) {
    const Csc csc = graph.csc(relation.name);
    const auto* const sources = static_cast<const std::uint32_t*>(csc.sources.data());
    for (const auto& [source, target] : pairs) {
      const std::span column(sources + csc.offsets[target], sources + csc.offsets[target + 1]);
      if (std::ranges::find(column, source) != column.end()) found.emplace(source, target);
    }
    return found;
  }
  std::map<std::string, Nodes> ends;
  for (const auto& [source, target] : pairs) {
    ends[relation.source_type].push_back(source);
    ends[relation.target_type].push_back(target);
  }
  std::vector<TypedIds> lists;
  lists.reserve(ends.size());
  for (auto& [type, nodes] : ends) lists.push_back({type, nodes = distinct(std::move(nodes))});
  const Batch among = graph.subgraph_typed(lists);
  const SampledEdges& edges = graph.info().is_typed() ? among.relations.at(relation.name) : among;
  for (std::size_t i = 0; i < edges.row.size(); ++i) {
    found.emplace(ends[relation.source_type][edges.row[i]],
                  ends[relation.target_type][edges.col[i]]);
  }
  return found;
}

// Those that hold the links' reverses.
std::vector<std::uint32_t> reverse_relations(const GraphInfo& graph, const RelationInfo& own,
                                             const LinkOptions& links) {
  if (links.exclude != Exclude::reverse) return {};
  std::vector<std::uint32_t> numbers;
  const std::string twin =
      graph.is_typed() ? protocol::RelationName::parse(own.name).twin().text() : "";
  const RelationInfo* const named =
      links.reverse_relation.empty() ? nullptr : &graph.relation(links.reverse_relation);
  for (const RelationInfo& each : graph.relations) {
    const bool chosen = named != nullptr ? &each == named : &each == &own || each.name == twin;
    if (chosen && each.source_type == own.target_type && each.target_type == own.source_type) {
      numbers.push_back(static_cast<std::uint32_t>(&each - graph.relations.data()));
    }
  }
  if (!numbers.empty()) return numbers;
  throw Error(
      ErrorCode::invalid_argument,
      fmt::format("{} is not a relation of graph '{}' from {} to {}, so the links' reverses are "
                  "not there. Name the one that holds them, or exclude only the links.",
                  protocol::quote(named != nullptr ? named->name : twin), graph.name,
                  protocol::quote(own.target_type), protocol::quote(own.source_type)));
}

void check_amount(const LinkOptions& links) {
  const bool whole =
      links.negatives != Negatives::triplet || std::floor(links.amount) == links.amount;
  if (links.amount > 0 && links.amount <= kMostAmount && whole) return;
  throw Error(ErrorCode::invalid_argument,
              fmt::format("the amount of negatives is {}. Give one above 0 and up to {}; for "
                          "triplets, a whole number.",
                          links.amount, kMostAmount));
}

class LinkRequests final : public Requests {
 public:
  LinkRequests(const std::shared_ptr<GraphHandle>& graph, IdView sources, IdView targets,
               const SampleOptions& options, const LinkOptions& links)
      : graph_(graph),
        template_(*graph, options),
        links_(links),
        relation_(graph->info().relation(links.relation)),
        reverses_(reverse_relations(graph->info(), relation_, links)),
        disjoint_(options.disjoint || options.seed_times),
        sources_(checked_nodes(graph->info(), TypedIds{relation_.source_type, sources}, "sources")),
        targets_(checked_nodes(graph->info(), TypedIds{relation_.target_type, targets}, "targets")),
        times_(checked_times(graph->info(), options, sources.size(), "link")) {
    check_amount(links);
    if (sources.size() == targets.size()) return;
    throw Error(ErrorCode::invalid_argument,
                fmt::format("there are {} sources but {} targets. Give one of each for every link.",
                            sources.size(), targets.size()));
  }

  std::size_t size() const override { return sources_.values.size(); }

  std::shared_ptr<Call> call_for(std::span<const std::int64_t> places, std::uint64_t seed,
                                 bool ahead) const override {
    Nodes sources = values_at(sources_.values, places);
    Nodes targets = values_at(targets_.values, places);
    Seeds seeds{.excluded = excluded_pairs(sources, targets)};
    for (const auto& [source, target] : negatives_for(sources, seed)) {
      if (links_.negatives == Negatives::binary) sources.push_back(source);
      targets.push_back(target);
    }
    seeds.nodes = {{sources_.owner}};
    if (targets_.owner != sources_.owner) seeds.nodes.push_back({targets_.owner});
    const std::array ends_and_seeds{std::pair(&sources, &seeds.nodes.front().values),
                                    std::pair(&targets, &seeds.nodes.back().values)};
    for (const auto& [ends, nodes] : ends_and_seeds) {
      for (std::size_t i = 0; i < ends->size(); ++i) {
        nodes->push_back((*ends)[i]);
        if (disjoint_) (*ends)[i] = std::ssize(*nodes) - 1;
        if (!times_.empty()) seeds.times.push_back(times_[places[i % places.size()]]);
      }
    }
    if (!disjoint_) {
      for (OwnedList& list : seeds.nodes) list.values = distinct(std::move(list.values));
      for (const auto& [ends, nodes] : ends_and_seeds) {
        for (std::int64_t& end : *ends)
          end = std::ranges::lower_bound(*nodes, end) - nodes->begin();
      }
    }
    std::shared_ptr<Call> call = template_.call_for(std::move(seeds), seed, ahead);
    call->links = {std::move(sources), std::move(targets), places.size()};
    return call;
  }

 private:
  std::vector<OwnedList> excluded_pairs(const Nodes& sources, const Nodes& targets) const {
    if (links_.exclude == Exclude::none) return {};
    std::map<std::uint32_t, std::vector<std::uint64_t>> pairs;
    const auto add = [&](std::uint32_t relation, const Nodes& from, const Nodes& to) {
      for (std::size_t i = 0; i < from.size(); ++i) {
        pairs[relation].push_back((static_cast<std::uint64_t>(from[i]) << 32) |
                                  static_cast<std::uint64_t>(to[i]));
      }
    };
    add(relation_number(graph_.info(), relation_.name), sources, targets);
    for (const std::uint32_t relation : reverses_) add(relation, targets, sources);
    std::vector<OwnedList> lists;
    for (auto& [relation, own] : pairs) {
      std::ranges::sort(own);
      lists.push_back({relation, {own.begin(), own.end()}});
    }
    return lists;
  }

  // Negative i belongs to positive i % sources.size().
  std::vector<Pair> negatives_for(const Nodes& sources, std::uint64_t seed) const {
    if (links_.negatives == Negatives::none) return {};
    const auto count =
        static_cast<std::size_t>(std::ceil(static_cast<double>(sources.size()) * links_.amount));
    template_.check_seed_count(count);
    std::mt19937_64 random(seed);
    const auto any_node = [&](std::uint32_t type) {
      return static_cast<std::int64_t>(
          (__uint128_t{random()} * graph_.info().node_types[type].num_nodes) >> 64);
    };
    std::vector<Pair> negatives(count);
    std::vector<std::size_t> open(count);
    std::iota(open.begin(), open.end(), 0);
    for (int draws = 0; !open.empty(); ++draws) {
      if (draws > kMostRedraws) refuse_to_redraw(negatives[open.front()]);
      std::vector<Pair> drawn;
      for (const std::size_t i : open) {
        negatives[i].first = links_.negatives == Negatives::binary ? any_node(sources_.owner)
                                                                   : sources[i % sources.size()];
        negatives[i].second = any_node(targets_.owner);
        drawn.push_back(negatives[i]);
      }
      if (!links_.check_negatives) break;
      const std::set<Pair> edges = edges_among(graph_, relation_, drawn);
      std::erase_if(open, [&](std::size_t i) { return !edges.contains(negatives[i]); });
    }
    return negatives;
  }

  [[noreturn]] static void refuse_to_redraw(Pair last) {
    throw Error(
        ErrorCode::invalid_argument,
        fmt::format("{} draws found no negative that is not an edge; the last was {} to {}. "
                    "The graph is too dense there: leave the negatives unchecked.",
                    kMostRedraws, last.first, last.second));
  }

  Graph graph_;
  SampleTemplate template_;
  LinkOptions links_;
  const RelationInfo& relation_;
  std::vector<std::uint32_t> reverses_;
  bool disjoint_;
  OwnedList sources_;
  OwnedList targets_;
  Nodes times_;
};

}  // namespace

std::unique_ptr<Requests> link_requests(const std::shared_ptr<GraphHandle>& graph, IdView sources,
                                        IdView targets, const SampleOptions& options,
                                        const LinkOptions& links) {
  return std::make_unique<LinkRequests>(graph, sources, targets, options, links);
}

}  // namespace hopd::detail
