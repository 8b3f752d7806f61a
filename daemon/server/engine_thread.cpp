#include "daemon/server/engine_thread.h"

#include <spdlog/spdlog.h>
#include <sysexits.h>

#include <algorithm>
#include <cstdlib>

#include "shm/spin.h"

namespace hopd::daemon {
namespace {

// In edges: about what 1,024 seeds and three hops can draw.
constexpr std::uint64_t kUsualJobWork = 1'000'000;

constexpr std::chrono::seconds kKeepScratchFor(10);

}  // namespace

EngineThread::EngineThread(Device& device, Deliver deliver)
    : device_(device),
      engine_(device.make_sampler()),
      deliver_(std::move(deliver)),
      burst_work_(device.description().burst_jobs * kUsualJobWork),
      scheduler_(burst_work_),
      thread_([this] { serve(); }) {}

EngineThread::~EngineThread() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void EngineThread::submit(std::vector<Order> orders) {
  {
    const std::lock_guard lock(mutex_);
    for (Order& order : orders) scheduler_.add(std::move(order));
  }
  has_news_ = true;
  changed_.notify_one();
}

std::deque<Order> EngineThread::forget(std::uint64_t client) {
  const std::lock_guard lock(mutex_);
  return scheduler_.forget(client);
}

void EngineThread::serve() {
  pthread_setname_np(pthread_self(), "hopd-engine");
  try {
    for (auto burst = wait_for_burst(); !burst.empty(); burst = wait_for_burst()) {
      run(std::move(burst));
    }
  } catch (const std::exception& error) {
    // After such an error CUDA fails every later call of this process.
    spdlog::critical("{} failed while {}. Exiting, to be restarted.", device_.description().name,
                     error.what());
    std::_Exit(EX_SOFTWARE);
  }
}

// Empty only when stopping.
std::vector<Order> EngineThread::wait_for_burst() {
  const auto has_work = [this] { return stopping_ || !scheduler_.empty(); };
  std::unique_lock lock(mutex_);
  if (!has_work()) {
    has_news_ = false;
    lock.unlock();
    shm::spin_until([this] { return has_news_.load(); }, device_.description().spin);
    lock.lock();
  }
  if (!changed_.wait_for(lock, kKeepScratchFor, has_work)) {
    lock.unlock();
    engine_.free_scratch();
    lock.lock();
    changed_.wait(lock, has_work);
  }
  return stopping_ ? std::vector<Order>() : scheduler_.next_burst();
}

void EngineThread::run(std::vector<Order> burst) {
  const bool outsized = burst.front().work() > 8 * burst_work_;
  BurstResult result = engine_.run(std::move(burst));
  ++bursts_;
  batches_ += std::ranges::count_if(result.deliveries, [](const Delivery& delivery) {
    return std::holds_alternative<Sample>(delivery.result);
  });
  deliver_(std::move(result.deliveries));
  if (outsized) engine_.free_scratch();
  const std::lock_guard lock(mutex_);
  std::ranges::reverse(result.reruns);  // Each goes to the front.
  for (Order& rerun : result.reruns) scheduler_.add_rerun(std::move(rerun));
}

}  // namespace hopd::daemon
