#include "libclient/src/requests.h"

#include <fmt/format.h>

#include <numeric>

#include "libclient/protocol/checks.h"
#include "libclient/src/edge_values.h"

namespace hopd::detail {
namespace {

class NodeRequests final : public Requests {
 public:
  NodeRequests(const GraphHandle& graph, IdView seeds, const SampleOptions& options)
      : template_(graph, options),
        seeds_(checked_nodes(graph.info(), seeds, "seeds")),
        times_(checked_times(graph.info(), options, seeds.size(), "seed")) {}

  std::size_t size() const override { return seeds_.size(); }

  std::shared_ptr<Call> call_for(std::span<const std::int64_t> places, std::uint64_t seed,
                                 bool ahead) const override {
    return template_.call_for({values_at(seeds_, places), values_at(times_, places)}, seed, ahead);
  }

 private:
  SampleTemplate template_;
  std::vector<std::int64_t> seeds_;
  std::vector<std::int64_t> times_;
};

}  // namespace

std::shared_ptr<Call> Requests::call_for_all(std::uint64_t seed) const {
  std::vector<std::int64_t> places(size());
  std::iota(places.begin(), places.end(), 0);
  return call_for(places, seed, false);
}

std::unique_ptr<Requests> node_requests(const std::shared_ptr<GraphHandle>& graph, IdView seeds,
                                        const SampleOptions& options) {
  return std::make_unique<NodeRequests>(*graph, seeds, options);
}

std::vector<std::int64_t> checked_nodes(const GraphInfo& graph, IdView nodes,
                                        std::string_view what) {
  std::vector<std::int64_t> copy = copy_ids(nodes);
  protocol::check_node_ids(copy, what, graph.name, graph.num_nodes);
  return copy;
}

std::vector<std::int64_t> checked_times(const GraphInfo& graph, const SampleOptions& options,
                                        std::size_t count, std::string_view what) {
  if (!options.seed_times) return {};
  std::vector<std::int64_t> keys = time_keys(*options.seed_times, graph);
  if (keys.size() == count) return keys;
  throw Error(ErrorCode::invalid_argument,
              fmt::format("there are {0} times for {1} {2}(s). Give one for each {2}.", keys.size(),
                          count, what));
}

std::vector<std::int64_t> values_at(const std::vector<std::int64_t>& values,
                                    std::span<const std::int64_t> places) {
  std::vector<std::int64_t> chosen(values.empty() ? 0 : places.size());
  for (std::size_t i = 0; i < chosen.size(); ++i) chosen[i] = values[places[i]];
  return chosen;
}

}  // namespace hopd::detail
