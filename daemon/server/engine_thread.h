#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "daemon/engine/companion.h"
#include "daemon/engine/device.h"
#include "daemon/engine/engine.h"
#include "daemon/server/scheduler.h"

namespace hopd::daemon {

// One device's engine, with its queue and the thread that feeds it.
class EngineThread {
 public:
  using Deliver = std::function<void(std::vector<Delivery>)>;

  // `deliver` is called on the engine's thread, once a burst.
  EngineThread(Device& device, std::shared_ptr<kernels::Sampler> sampler, Deliver deliver,
               std::shared_ptr<Companion> companion = nullptr);
  EngineThread(const EngineThread&) = delete;
  EngineThread& operator=(const EngineThread&) = delete;

  // Finishes the burst that is running, and drops the rest.
  ~EngineThread();

  // Orders submitted together can share a burst.
  void submit(std::vector<Order> orders);
  std::deque<Order> forget(std::uint64_t client);

  std::uint64_t bursts() const { return bursts_; }
  std::uint64_t batches() const { return batches_; }
  // Zero between bursts.
  std::chrono::steady_clock::duration time_in_burst() const {
    const Clock::time_point began = burst_began_;
    return began == Clock::time_point() ? Clock::duration() : Clock::now() - began;
  }

 private:
  using Clock = std::chrono::steady_clock;

  void serve();
  void wake();
  std::optional<std::vector<Order>> wait_for_burst();
  void run(std::vector<Order> burst);

  Device& device_;
  Engine engine_;
  Deliver deliver_;
  std::shared_ptr<Companion> companion_;
  std::uint64_t burst_work_;
  std::atomic<std::uint64_t> bursts_ = 0;
  std::atomic<std::uint64_t> batches_ = 0;
  std::atomic<Clock::time_point> burst_began_{};
  std::atomic<bool> has_news_ = false;  // Lets the thread look out for work without the lock.

  std::mutex mutex_;
  std::condition_variable changed_;
  Scheduler scheduler_;
  bool woken_ = false;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace hopd::daemon
