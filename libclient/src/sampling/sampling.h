// From options to a request.
#pragma once

#include <hopd/batch.h>

#include "libclient/src/graph/graph_handle.h"

namespace hopd::detail {

// Seeds that the library chooses stay below 2^53, so that any reader of JSON keeps them exact.
inline constexpr std::uint64_t kChosenSeedMask = (std::uint64_t{1} << 53) - 1;

std::uint64_t seed_of(std::optional<std::uint64_t> given);

// A list of numbers that belongs to one node type or relation, its `owner`.
struct PerTypeList {
  std::uint32_t owner;
  std::vector<std::int64_t> values;
};

std::size_t total_size(const std::vector<PerTypeList>& lists);

// What differs between a stream's requests, besides the random seed. As in wire.fbs.
struct Seeds {
  std::vector<PerTypeList> nodes;
  std::vector<std::int64_t> times;
  std::vector<PerTypeList> excluded;
};

// What the requests of one stream have in common.
class SampleTemplate {
 public:
  SampleTemplate(const GraphHandle& graph, const SampleOptions& options);
  SampleTemplate(const GraphHandle& graph, const SubgraphOptions& options);
  SampleTemplate(const GraphHandle& graph, const WalkOptions& options);

  std::shared_ptr<Call> call_for(Seeds seeds, std::uint64_t seed, bool ahead) const;
  void check_seed_count(std::size_t count) const;

 private:
  wire::SampleT request_;
  std::shared_ptr<const GraphInfo> graph_;
  Device device_;
  bool timed_;
  std::vector<PerTypeList> excluded_ids_;
  std::uint64_t max_seeds_;
};

}  // namespace hopd::detail
