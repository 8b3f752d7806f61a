// The standard job, as one client asks for it.
#pragma once

#include <hopd/client.h>

#include <algorithm>
#include <chrono>
#include <numeric>
#include <random>
#include <utility>

#include "tools/bench/sample_check.h"
#include "tools/bench/standard_job.h"

namespace hopd::bench {

inline constexpr const char* kGraphName = "standard";

using Clock = std::chrono::steady_clock;

inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

class Workload {
 public:
  Workload(Graph graph, Device device, std::uint64_t seed)
      : graph_(std::move(graph)),
        device_(device),
        nodes_(graph_.num_nodes()),
        next_seed_(seed << 32) {
    std::iota(nodes_.begin(), nodes_.end(), 0);
    std::shuffle(nodes_.begin(), nodes_.end(), std::mt19937_64(seed));
    nodes_.resize(nodes_.size() / kBatchSeeds * kBatchSeeds);
  }

  const Graph& graph() const { return graph_; }
  std::span<const std::int64_t> nodes() const { return nodes_; }
  std::size_t batches() const { return nodes_.size() / kBatchSeeds; }

  // Each call has a new random seed.
  Batch sample(std::size_t batch) {
    return graph_.sample(seeds_of(batch), options(Strategy::uniform));
  }
  Stream stream(Strategy strategy, bool features = false) {
    SampleOptions sample = options(strategy);
    if (features) sample.node_attrs = {"x"};
    return graph_.stream(nodes_, sample, {.batch_size = kBatchSeeds});
  }

  // Checking takes as long as a thousand batches, so a few are held until the clock has stopped.
  void hold_for_check(std::size_t number, const Batch& batch) { held_.emplace_back(number, batch); }

  // Returns how many it checked.
  std::size_t check_held() {
    for (const auto& [number, batch] : held_) check_sample(graph_.csc(), seeds_of(number), batch);
    return std::exchange(held_, {}).size();
  }

 private:
  std::span<const std::int64_t> seeds_of(std::size_t batch) const {
    return nodes().subspan(batch % batches() * kBatchSeeds, kBatchSeeds);
  }

  SampleOptions options(Strategy strategy) {
    return {.fanouts = {kFanouts.begin(), kFanouts.end()},
            .strategy = strategy,
            .edge_ids = true,
            .seed = next_seed_++,
            .device = device_};
  }

  Graph graph_;
  Device device_;
  std::vector<std::int64_t> nodes_;
  std::uint64_t next_seed_;
  std::vector<std::pair<std::size_t, Batch>> held_;
};

}  // namespace hopd::bench
