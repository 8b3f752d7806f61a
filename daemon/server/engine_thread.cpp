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

EngineThread::EngineThread(Device& device, std::shared_ptr<kernels::Sampler> sampler,
                           Deliver deliver, std::shared_ptr<Companion> companion)
    : device_(device),
      engine_(std::move(sampler)),
      deliver_(std::move(deliver)),
      companion_(std::move(companion)),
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

void EngineThread::wake() {
  {
    const std::lock_guard lock(mutex_);
    woken_ = true;
  }
  has_news_ = true;
  changed_.notify_one();
}

void EngineThread::serve() {
  pthread_setname_np(pthread_self(), companion_ ? "hopd-rounds" : "hopd-engine");
  if (companion_) companion_->watch([this] { wake(); });
  try {
    while (std::optional<std::vector<Order>> burst = wait_for_burst()) {
      if (!burst->empty()) run(std::move(*burst));
    }
  } catch (const std::exception& error) {
    // After such an error CUDA fails every later call of this process.
    spdlog::critical("{} failed while {}. Exiting, to be restarted.", device_.description().name,
                     error.what());
    std::_Exit(EX_SOFTWARE);
  }
  if (companion_) companion_->watch(nullptr);
}

// Nothing when stopping. Empty if only the companion has something to do.
std::optional<std::vector<Order>> EngineThread::wait_for_burst() {
  const bool wants_turn = companion_ && companion_->take_turn();
  const bool may_run = !companion_ || !companion_->holds_jobs_back();
  const auto has_work = [&] {
    return stopping_ || woken_ || wants_turn || (may_run && !scheduler_.empty());
  };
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
  woken_ = false;
  if (stopping_) return std::nullopt;
  return may_run ? scheduler_.next_burst() : std::vector<Order>();
}

void EngineThread::run(std::vector<Order> burst) {
  const bool outsized = burst.front().work() > 8 * burst_work_;
  burst_began_ = Clock::now();
  BurstResult result = engine_.run(std::move(burst));
  burst_began_ = Clock::time_point();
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
