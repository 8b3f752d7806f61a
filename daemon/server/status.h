#pragma once

#include <array>
#include <chrono>

#include "daemon/engine/queued_job.h"
#include "daemon/store/catalog.h"
#include "libclient/protocol/message.h"

namespace hopd::daemon {

// Totals since the daemon started. Only the server's thread uses them.
class Counters {
 public:
  void count_sample(const Sample& sample, const ReplyTo& reply_to);
  void count_failure() { ++failures_; }
  void add_to(wire::StatusT& status) const;

 private:
  using Clock = std::chrono::steady_clock;

  // The bounds of the latency buckets double, up to 26 s. A last bucket takes the rest.
  static constexpr std::chrono::microseconds kFirstBound{50};
  static constexpr std::size_t kBounds = 20;

  Clock::time_point started_ = Clock::now();
  std::uint64_t edges_ = 0;
  std::uint64_t failures_ = 0;
  std::array<std::uint64_t, kBounds + 1> latencies_{};
  Clock::duration latency_sum_{};
};

// Leaves out what only the service knows: the clients, the counters and the cluster.
wire::StatusT status_of(const Config& config, Hardware& hardware, const Catalog& catalog);

}  // namespace hopd::daemon
