#pragma once

#include <deque>
#include <map>
#include <memory_resource>
#include <vector>

#include "daemon/engine/queued_job.h"

namespace hopd::daemon {

// Forms one engine's bursts from what is waiting, by start-time fair queueing (Goyal, Vin and
// Cheng, 1996): the next job is that of the client who has had the least work, and idling earns
// no credit. A job that someone waits for passes read-ahead, and otherwise each client's jobs keep
// their order. It does not lock.
class Scheduler {
 public:
  // Each CPU thread takes one job, so a burst stops at a multiple of `round_jobs` unless that many
  // more jobs are likely to fit.
  explicit Scheduler(std::uint64_t burst_work, std::size_t round_jobs = SIZE_MAX)
      : burst_work_(burst_work), round_jobs_(round_jobs) {}

  void add(QueuedJob queued);

  // Queues the job ahead of its client's newer ones, or drops it if that client has been forgotten.
  void add_rerun(QueuedJob queued);

  // Returns the client's jobs, so that the caller chooses where they are destroyed.
  std::deque<QueuedJob> forget(std::uint64_t client);

  bool empty() const { return waiting_ == 0; }

  // Whether the next job must run alone, or has more work than `work`.
  bool next_is_alone(std::uint64_t work);

  // Returns at least one job if any is waiting, however large it is.
  std::vector<QueuedJob> next_burst();

 private:
  struct Client {
    explicit Client(std::pmr::memory_resource* pool) : queue(pool) {}

    std::pmr::deque<QueuedJob> queue;
    std::uint64_t served = 0;
  };

  Client* least_served();

  std::uint64_t burst_work_;
  std::size_t round_jobs_;
  // One thread adds jobs and another takes them, so with malloc both would wait for one arena.
  std::pmr::unsynchronized_pool_resource pool_;
  std::map<std::uint64_t, Client> clients_;
  std::uint64_t clock_ = 0;  // Virtual time: the most `served` that a client had as its job began.
  std::size_t waiting_ = 0;
};

}  // namespace hopd::daemon
