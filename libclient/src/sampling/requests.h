#pragma once

#include "libclient/src/sampling/negatives.h"
#include "libclient/src/sampling/sampling.h"

namespace hopd::detail {

// Some seeds or links, and the request for any batch of them.
class Requests {
 public:
  virtual ~Requests() = default;

  virtual std::size_t size() const = 0;

  // For those at `places`.
  virtual std::shared_ptr<Call> call_for(std::span<const std::int64_t> places, std::uint64_t seed,
                                         bool ahead) const = 0;

  std::shared_ptr<Call> call_for_all(std::uint64_t seed, bool ahead) const;
};

// Both copy and check what they are given: now, rather than an hour into an epoch.
std::unique_ptr<Requests> node_requests(const std::shared_ptr<GraphHandle>& graph,
                                        const std::vector<TypedIds>& seeds,
                                        const SampleOptions& options);
std::unique_ptr<Requests> link_requests(const std::shared_ptr<GraphHandle>& graph, IdView sources,
                                        IdView targets, const SampleOptions& options,
                                        const LinkOptions& links,
                                        std::shared_ptr<const NegativeSampler> negatives = nullptr);

OwnedList checked_nodes(const GraphInfo& graph, const TypedIds& nodes, std::string_view what);

// No type may come twice.
std::vector<OwnedList> checked_nodes(const GraphInfo& graph, const std::vector<TypedIds>& nodes,
                                     std::string_view what);

// Empty if there are none. Else there must be `count`, one for each `what`.
std::vector<std::int64_t> checked_times(GraphHandle& graph, const SampleOptions& options,
                                        std::size_t count, std::string_view what);

// Sorted.
std::vector<std::int64_t> distinct(std::vector<std::int64_t> nodes);

// Empty if `values` is.
std::vector<std::int64_t> values_at(const std::vector<std::int64_t>& values,
                                    std::span<const std::int64_t> places);

}  // namespace hopd::detail
