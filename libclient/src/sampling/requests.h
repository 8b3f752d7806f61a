#pragma once

#include "libclient/src/sampling/negatives.h"
#include "libclient/src/sampling/sampling.h"

namespace hopd::detail {

// Holds a list of seeds or links, and builds the request for any batch of them.
class Requests {
 public:
  virtual ~Requests() = default;

  virtual std::size_t size() const = 0;

  // Builds the request for the seeds or links at `places`.
  virtual std::shared_ptr<Call> call_for(std::span<const std::int64_t> places, std::uint64_t seed,
                                         bool ahead) const = 0;

  std::shared_ptr<Call> call_for_all(std::uint64_t seed, bool ahead) const;
};

// Both copy and check their input at once, so that no error waits until an hour into an epoch.
std::unique_ptr<Requests> node_requests(const std::shared_ptr<GraphHandle>& graph,
                                        const std::vector<TypedIds>& seeds,
                                        const SampleOptions& options);
std::unique_ptr<Requests> link_requests(const std::shared_ptr<GraphHandle>& graph, IdView sources,
                                        IdView targets, const SampleOptions& options,
                                        const LinkOptions& links,
                                        std::shared_ptr<const NegativeSampler> negatives = nullptr);

PerTypeList checked_nodes(const GraphInfo& graph, const TypedIds& nodes, std::string_view what);

// No type may come twice.
std::vector<PerTypeList> checked_nodes(const GraphInfo& graph, const std::vector<TypedIds>& nodes,
                                       std::string_view what);

// Returns the encoded seed times, if any. There must be `count` of them, one for each `what`.
std::vector<std::int64_t> checked_times(GraphHandle& graph, const SampleOptions& options,
                                        std::size_t count, std::string_view what);

// Returns the nodes sorted, without repeats.
std::vector<std::int64_t> distinct(std::vector<std::int64_t> nodes);

// Returns an empty list if `values` is empty.
std::vector<std::int64_t> values_at(const std::vector<std::int64_t>& values,
                                    std::span<const std::int64_t> places);

}  // namespace hopd::detail
