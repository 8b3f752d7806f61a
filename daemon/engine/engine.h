#pragma once

#include <map>
#include <memory>
#include <tuple>
#include <vector>

#include "daemon/engine/queued_job.h"
#include "kernels/sampler.h"

namespace hopd::daemon {

struct BurstResult {
  std::vector<Completion> completions;
  std::vector<QueuedJob> reruns;  // Jobs that overflowed, were interrupted, or must run alone.
};

// A sampler throws this to stop a burst for a cause outside this machine. `failures` has an entry
// for each job, and the jobs without an error start again.
struct BurstInterrupted : std::exception {
  explicit BurstInterrupted(std::vector<std::optional<Error>> for_each_job)
      : failures(std::move(for_each_job)) {}

  std::vector<std::optional<Error>> failures;
};

// Runs bursts on one device, from one thread. A job's own error goes into its Completion. An
// exception from the engine means a fault of the device.
class Engine {
 public:
  explicit Engine(std::shared_ptr<kernels::Sampler> sampler) : sampler_(std::move(sampler)) {}

  // A GPU works between `start` and `finish`, while the caller may start another engine's burst.
  void start(std::vector<QueuedJob> queue);
  bool is_busy() { return !burst_.empty() && sampler_->is_busy(); }
  BurstResult finish();

  void free_scratch() { sampler_->trim(); }

 private:
  struct Running {
    QueuedJob queued;
    shm::Slot slot;
    kernels::Outcome outcome;
    bool answered = false;
    std::optional<std::size_t> delivered{};  // Its sample's place among the completions.
  };

  // Jobs with the same graph, seed count, capacity and size bound give results of similar size.
  using JobKind = std::tuple<const void*, std::size_t, std::uint64_t, std::uint64_t>;
  static JobKind kind_of(const kernels::Job& job);

  template <class Work>
  void attempt(Work work);
  void retry_apart(const Error& error);
  void admit(std::vector<QueuedJob> queue);
  std::vector<kernels::Result> results() const;
  void emit();
  void settle();
  void rerun_larger(Running& overflowed, std::size_t hop);
  std::uint64_t likely_bytes(const kernels::Job& job) const;
  void remember_bytes(const kernels::Job& job, std::uint64_t bytes);

  std::shared_ptr<kernels::Sampler> sampler_;

  std::map<JobKind, std::uint64_t> recent_bytes_;
  std::vector<Running> burst_;
  BurstResult result_;
};

}  // namespace hopd::daemon
