#include "libclient/src/sampling/requests.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "libclient/protocol/checks.h"
#include "libclient/protocol/elements.h"
#include "libclient/protocol/text.h"
#include "libclient/src/graph/times.h"

namespace hopd::detail {
namespace {

class NodeRequests final : public Requests {
 public:
  NodeRequests(GraphHandle& graph, const std::vector<TypedIds>& seeds, const SampleOptions& options)
      : template_(graph, options),
        seeds_(checked_nodes(graph.info(), seeds, "seeds")),
        times_(checked_times(graph, options, total_size(seeds_), "seed")) {}

  std::size_t size() const override { return total_size(seeds_); }

  std::shared_ptr<Call> call_for(std::span<const std::int64_t> places, std::uint64_t seed,
                                 bool ahead) const override {
    Seeds seeds;
    if (seeds_.size() == 1) {
      seeds.nodes.push_back({seeds_[0].owner, values_at(seeds_[0].values, places)});
      seeds.times = values_at(times_, places);
    } else {
      seeds = of_each_type(places);
    }
    return template_.call_for(std::move(seeds), seed, ahead);
  }

 private:
  Seeds of_each_type(std::span<const std::int64_t> places) const {
    Seeds seeds;
    std::int64_t first = 0;
    for (const auto& [type, all] : seeds_) {
      std::vector<std::int64_t>& chosen = seeds.nodes.emplace_back(PerTypeList{type}).values;
      for (const std::int64_t place : places) {
        if (place < first || place - first >= std::ssize(all)) continue;
        chosen.push_back(all[place - first]);
        if (!times_.empty()) seeds.times.push_back(times_[place]);
      }
      first += std::ssize(all);
    }
    return seeds;
  }

  SampleTemplate template_;
  std::vector<PerTypeList> seeds_;
  std::vector<std::int64_t> times_;
};

}  // namespace

std::shared_ptr<Call> Requests::call_for_all(std::uint64_t seed, bool ahead) const {
  std::vector<std::int64_t> places(size());
  std::iota(places.begin(), places.end(), 0);
  return call_for(places, seed, ahead);
}

std::unique_ptr<Requests> node_requests(const std::shared_ptr<GraphHandle>& graph,
                                        const std::vector<TypedIds>& seeds,
                                        const SampleOptions& options) {
  return std::make_unique<NodeRequests>(*graph, seeds, options);
}

PerTypeList checked_nodes(const GraphInfo& graph, const TypedIds& nodes, std::string_view what) {
  PerTypeList copy{type_number(graph, nodes.type), protocol::copy_ids(nodes.ids)};
  const NodeTypeInfo& type = graph.node_types[copy.owner];
  protocol::check_node_ids(copy.values, what, graph.name, type.num_nodes, type.name);
  return copy;
}

std::vector<PerTypeList> checked_nodes(const GraphInfo& graph, const std::vector<TypedIds>& nodes,
                                       std::string_view what) {
  std::vector<PerTypeList> lists;
  for (const TypedIds& each : nodes) {
    lists.push_back(checked_nodes(graph, each, what));
    if (std::ranges::count(lists, lists.back().owner, &PerTypeList::owner) == 1) continue;
    throw Error(ErrorCode::invalid_argument,
                fmt::format("there are two lists of {} of the type {}. Join them.", what,
                            protocol::quote(each.type)));
  }
  return lists;
}

std::vector<std::int64_t> checked_times(GraphHandle& graph, const SampleOptions& options,
                                        std::size_t count, std::string_view what) {
  if (!options.seed_times) return {};
  std::vector<std::int64_t> keys = time_keys(*options.seed_times, graph);
  if (keys.size() == count) return keys;
  throw Error(ErrorCode::invalid_argument,
              fmt::format("there are {0} times for {1} {2}(s). Give one for each {2}.", keys.size(),
                          count, what));
}

std::vector<std::int64_t> distinct(std::vector<std::int64_t> nodes) {
  std::ranges::sort(nodes);
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  return nodes;
}

std::vector<std::int64_t> values_at(const std::vector<std::int64_t>& values,
                                    std::span<const std::int64_t> places) {
  std::vector<std::int64_t> chosen(values.empty() ? 0 : places.size());
  for (std::size_t i = 0; i < chosen.size(); ++i) chosen[i] = values[places[i]];
  return chosen;
}

}  // namespace hopd::detail
