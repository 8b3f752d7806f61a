// A job, as one client asks for it.
#pragma once

#include <hopd/client.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <utility>

#include "tools/bench/sample_check.h"
#include "tools/bench/standard_job.h"
#include "tools/bench/timing.h"

namespace hopd::bench {

inline constexpr const char* kGraphName = "standard";

class Workload {
 public:
  Workload(Graph graph, Device device, std::uint64_t seed, JobShape shape = {})
      : graph_(std::move(graph)),
        shape_(std::move(shape)),
        device_(device),
        nodes_(graph_.num_nodes()),
        next_seed_(seed << 32) {
    std::iota(nodes_.begin(), nodes_.end(), 0);
    std::shuffle(nodes_.begin(), nodes_.end(), std::mt19937_64(seed));
    nodes_.resize(std::min(nodes_.size() / shape_.seeds, kMostBatches) * shape_.seeds);
  }

  const Graph& graph() const { return graph_; }
  Device device() const { return device_; }
  const JobShape& shape() const { return shape_; }
  std::span<const std::int64_t> nodes() const { return nodes_; }
  std::size_t batches() const { return nodes_.size() / shape_.seeds; }

  // Each call has a new random seed.
  Batch sample(std::size_t batch) {
    return graph_.sample(seeds_of(batch), options(Strategy::uniform));
  }
  Stream stream(Strategy strategy) {
    return graph_.stream(nodes_, options(strategy), {.batch_size = shape_.seeds});
  }
  Stream stream_with_features() {
    SampleOptions sample = options(Strategy::uniform);
    sample.node_attrs = {"x"};
    return graph_.stream(nodes_, sample, {.batch_size = shape_.seeds});
  }

  // Checking takes as long as a thousand batches, so a few are held until the clock has stopped.
  void hold_for_check(std::size_t number, const Batch& batch) { held_.emplace_back(number, batch); }

  // Checks the held batches, and returns the total number checked so far.
  std::size_t check_held() {
    for (const auto& [number, batch] : std::exchange(held_, {})) {
      check_sample(graph_.csc(), seeds_of(number), shape_.fanouts, batch);
      ++checked_;
    }
    return checked_;
  }

  Json time_streams(const Settings& settings, Strategy strategy = Strategy::uniform) {
    return repeat(settings, [&] {
      const double time = time_epoch(settings, stream(strategy),
                                     [&](std::size_t number, const Batch& batch, bool last) {
                                       if (last || number % 1000 == 17)
                                         hold_for_check(number, batch);
                                     });
      check_held();
      return time;
    });
  }

  // Returns microseconds a batch.
  double stream_until(const std::atomic<bool>& stop) {
    const Clock::time_point start = Clock::now();
    for (double batches = 0;;) {
      for (Stream epoch = stream(Strategy::uniform); epoch.next();) {
        ++batches;
        if (stop) return seconds_since(start) * kMicro / batches;
      }
    }
  }

 private:
  static constexpr std::size_t kMostBatches = 8192;

  std::span<const std::int64_t> seeds_of(std::size_t batch) const {
    return nodes().subspan(batch % batches() * shape_.seeds, shape_.seeds);
  }

  SampleOptions options(Strategy strategy) {
    return {.fanouts = shape_.fanouts,
            .strategy = strategy,
            .edge_ids = true,
            .seed = next_seed_++,
            .device = device_};
  }

  Graph graph_;
  JobShape shape_;
  Device device_;
  std::vector<std::int64_t> nodes_;
  std::uint64_t next_seed_;
  std::vector<std::pair<std::size_t, Batch>> held_;
  std::size_t checked_ = 0;
};

}  // namespace hopd::bench
