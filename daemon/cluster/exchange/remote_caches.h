#pragma once

#include <map>

#include "kernels/router.h"

namespace hopd::daemon {

// Owns the memory of the RemoteCaches: one for each set of node attributes that is being read, of
// one version of a graph. One thread uses it, between rounds.
class RemoteCaches {
 public:
  explicit RemoteCaches(std::uint64_t most_bytes) : most_bytes_(most_bytes) {}

  // Call it once for each burst. It gives the pools their caches, as far as there is room. The
  // burst must hold the result, since the caches may be cleared while it runs.
  using Memory = std::vector<std::shared_ptr<std::byte>>;
  Memory assign(kernels::Router& router, std::span<kernels::PoolPlan> pools);
  void clear() { caches_.clear(); }

  // Clears, and makes no cache for the next bursts, since other work needs the memory.
  void give_way();

 private:
  using Key = std::tuple<std::uint64_t, std::uint16_t, std::vector<std::uint16_t>>;

  struct Cache {
    std::shared_ptr<std::byte> memory;
    std::uint64_t bytes = 0;
    kernels::RemoteCache view{};
    std::uint32_t last_burst = 0;
  };

  static void allocate(kernels::Router& router, Cache& cache, const kernels::PoolPlan& pool,
                       double share);

  std::uint64_t most_bytes_;
  std::uint32_t burst_ = 0;
  std::uint32_t bursts_to_sit_out_ = 0;
  std::map<Key, Cache> caches_;
};

}  // namespace hopd::daemon
