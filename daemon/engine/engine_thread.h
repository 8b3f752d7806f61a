#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <thread>

#include "daemon/device/device.h"
#include "daemon/engine/engine.h"
#include "daemon/engine/engine_hook.h"
#include "daemon/engine/scheduler.h"

namespace hopd::daemon {

using Samplers = std::vector<std::shared_ptr<kernels::Sampler>>;

// A queue of jobs, and the thread that feeds them to one Engine for each sampler.
class EngineThread {
 public:
  using OnCompletions = std::function<void(std::vector<Completion>)>;
  // Takes a job that has turned out to be too long for this engine, or else returns false.
  using PassOn = std::function<bool(QueuedJob&)>;

  // `on_completions` is called on this thread after each burst. Each sampler runs one burst at a
  // time.
  EngineThread(Device& device, const Samplers& samplers, OnCompletions on_completions,
               std::shared_ptr<EngineHook> hook = nullptr, PassOn pass_on = nullptr);
  EngineThread(const EngineThread&) = delete;
  EngineThread& operator=(const EngineThread&) = delete;

  // Finishes the bursts that are running, and drops the rest.
  ~EngineThread();

  // Jobs submitted together can share a burst.
  void submit(std::span<QueuedJob> queue);  // Moves the jobs out.
  std::deque<QueuedJob> forget(std::uint64_t client);

  bool is_idle();
  std::uint64_t bursts() const { return bursts_; }
  std::uint64_t batches() const { return batches_; }
  bool is_reading_disk() const { return is_reading_disk_; }
  // Zero between bursts.
  std::chrono::steady_clock::duration time_in_burst() const {
    const Clock::time_point began = burst_began_;
    return began == Clock::time_point() ? Clock::duration() : Clock::now() - began;
  }

 private:
  using Clock = std::chrono::steady_clock;

  void serve();
  void wake();
  std::optional<std::vector<QueuedJob>> wait_for_burst();
  void fill_idle_lanes();
  void serve_hook_and_fill_idle_lanes();
  std::vector<QueuedJob> waiting_burst();
  void start(std::vector<QueuedJob> burst);
  void finish_oldest();

  Device& device_;
  struct Lane {
    Engine engine;
    std::size_t jobs = 0;  // These three describe the lane's current burst.
    bool reads_ahead = false;
    bool outsized = false;
  };
  std::list<Lane> idle_;     // The last used is first, so light use needs one lane's scratch.
  std::list<Lane> running_;  // The oldest first.
  OnCompletions on_completions_;
  std::shared_ptr<EngineHook> hook_;
  PassOn pass_on_;
  std::uint64_t burst_work_;
  std::atomic<std::uint64_t> bursts_ = 0;
  std::atomic<std::uint64_t> batches_ = 0;
  std::atomic<Clock::time_point> burst_began_{};
  std::atomic<bool> is_reading_disk_ = false;  // Whether the latest burst has rows there.
  std::atomic<bool> has_news_ = false;  // Lets the thread look out for work without the lock.

  std::mutex mutex_;
  std::condition_variable changed_;
  Scheduler scheduler_;
  bool woken_ = false;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace hopd::daemon
