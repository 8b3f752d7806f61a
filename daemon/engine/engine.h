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
  std::vector<QueuedJob> reruns;  // Jobs that overflowed, with more room; or that must run alone.
};

// From a sampler that must stop a burst for a cause outside this machine. The jobs that it does
// not fail start again.
struct BurstInterrupted : std::exception {
  explicit BurstInterrupted(std::vector<std::optional<Error>> for_each_job)
      : failures(std::move(for_each_job)) {}

  std::vector<std::optional<Error>> failures;
};

// Runs bursts on one device, from one thread. A job's own troubles become its delivery. What
// it throws is a fault of the device.
class Engine {
 public:
  explicit Engine(std::shared_ptr<kernels::Sampler> sampler) : sampler_(std::move(sampler)) {}

  // A GPU works on the burst between these two, while the caller may start another engine's.
  void start(std::vector<QueuedJob> queue);
  bool is_busy() const { return sampler_->is_busy(); }
  BurstResult finish();

  void free_scratch() { sampler_->trim(); }

 private:
  struct Running {
    QueuedJob queued;
    shm::Slot slot;
    kernels::Outcome outcome;
    bool answered = false;
  };

  // Jobs alike in these give results of about one size.
  using JobKind = std::tuple<const void*, std::size_t, std::uint64_t, std::uint64_t>;
  static JobKind kind_of(const kernels::Job& job);

  template <class Work>
  void attempt(Work work);
  void admit(std::vector<QueuedJob> queue);
  void queue_burst();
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
