// From options to a request, and from its answer to a Batch.
#pragma once

#include <hopd/batch.h>

#include "libclient/src/graph_handle.h"

namespace hopd::detail {

// Seeds that the library chooses stay below 2^53, so that any reader of JSON keeps them exact.
inline constexpr std::uint64_t kChosenSeedMask = (std::uint64_t{1} << 53) - 1;

std::uint64_t seed_of(const SampleOptions& options);

std::vector<std::int64_t> copy_ids(IdView ids);

// What differs between a stream's requests, besides the random seed. As in wire.fbs.
struct Seeds {
  std::vector<std::int64_t> nodes;
  std::vector<std::int64_t> times;
  std::vector<std::uint64_t> excluded;
};

// What the requests of one stream have in common.
class SampleTemplate {
 public:
  SampleTemplate(const GraphHandle& graph, const SampleOptions& options);
  SampleTemplate(const GraphHandle& graph, const SubgraphOptions& options);

  std::shared_ptr<Call> call_for(Seeds seeds, std::uint64_t seed, bool ahead) const;
  void check_seed_count(std::size_t count) const;

 private:
  wire::SampleT request_;
  Device device_;
  bool timed_;
  std::uint64_t max_seeds_;
};

struct Collected {
  Batch batch;
  std::uint64_t bytes = 0;
};

// Waits for a submitted sample. Asks again if it was put off, or refused for memory that this
// client can give back.
Collected collect(Connection& connection, const std::shared_ptr<Call>& call);

}  // namespace hopd::detail
