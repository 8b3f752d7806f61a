// A batch of links is a sample from their ends, and from those of their negatives.
#include <fmt/format.h>
#include <hopd/graph.h>

#include <algorithm>

#include "libclient/protocol/relation_name.h"
#include "libclient/protocol/text.h"
#include "libclient/src/sampling/requests.h"

namespace hopd::detail {
namespace {

using Nodes = std::vector<std::int64_t>;

// Returns the numbers of the relations that hold the links' reverses.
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

class LinkRequests final : public Requests {
 public:
  LinkRequests(const std::shared_ptr<GraphHandle>& graph, IdView sources, IdView targets,
               const SampleOptions& options, const LinkOptions& links,
               std::shared_ptr<const NegativeSampler> negatives)
      : graph_(graph),
        template_(*graph, options),
        negatives_(std::move(negatives)),
        draws_sources_(links.negatives == Negatives::binary),
        excludes_(links.exclude != Exclude::none),
        strict_(options.strict),
        relation_(graph->info().relation(links.relation)),
        reverses_(reverse_relations(graph->info(), relation_, links)),
        disjoint_(options.disjoint || options.seed_times),
        sources_(checked_nodes(graph->info(), TypedIds{relation_.source_type, sources}, "sources")),
        targets_(checked_nodes(graph->info(), TypedIds{relation_.target_type, targets}, "targets")),
        times_(checked_times(*graph, options, sources.size(), "link")) {
    if (excludes_ && !options.excluded_edges.empty()) {
      throw Error(ErrorCode::invalid_argument,
                  "edges are excluded both by their ends and by id. Choose one way.");
    }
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
    const Nodes times = values_at(times_, places);
    template_.check_seed_count(negatives_->count_for(places.size()));
    for (const auto& [source, target] : negatives_->draw(sources, times, strict_, seed)) {
      if (draws_sources_) sources.push_back(source);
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
        if (!times.empty()) seeds.times.push_back(times[i % times.size()]);
      }
    }
    if (!disjoint_) {
      for (PerTypeList& list : seeds.nodes) list.values = distinct(std::move(list.values));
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
  std::vector<PerTypeList> excluded_pairs(const Nodes& sources, const Nodes& targets) const {
    if (!excludes_) return {};
    std::map<std::uint32_t, std::vector<std::uint64_t>> pairs;
    const auto add = [&](std::uint32_t relation, const Nodes& from, const Nodes& to) {
      for (std::size_t i = 0; i < from.size(); ++i) {
        pairs[relation].push_back((static_cast<std::uint64_t>(from[i]) << 32) |
                                  static_cast<std::uint64_t>(to[i]));
      }
    };
    add(relation_number(graph_.info(), relation_.name), sources, targets);
    for (const std::uint32_t relation : reverses_) add(relation, targets, sources);
    std::vector<PerTypeList> lists;
    for (auto& [relation, own] : pairs) {
      std::ranges::sort(own);
      lists.push_back({relation, {own.begin(), own.end()}});
    }
    return lists;
  }

  Graph graph_;
  SampleTemplate template_;
  std::shared_ptr<const NegativeSampler> negatives_;
  bool draws_sources_;
  bool excludes_;
  bool strict_;
  const RelationInfo& relation_;
  std::vector<std::uint32_t> reverses_;
  bool disjoint_;
  PerTypeList sources_;
  PerTypeList targets_;
  Nodes times_;
};

}  // namespace

std::unique_ptr<Requests> link_requests(const std::shared_ptr<GraphHandle>& graph, IdView sources,
                                        IdView targets, const SampleOptions& options,
                                        const LinkOptions& links,
                                        std::shared_ptr<const NegativeSampler> negatives) {
  if (!negatives) {
    negatives = std::make_shared<NegativeSampler>(graph, links, options.seed_times.has_value());
  }
  return std::make_unique<LinkRequests>(graph, sources, targets, options, links,
                                        std::move(negatives));
}

}  // namespace hopd::detail
