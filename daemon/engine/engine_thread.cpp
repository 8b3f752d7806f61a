#include "daemon/engine/engine_thread.h"

#include <spdlog/spdlog.h>
#include <sysexits.h>

#include <algorithm>
#include <cstdlib>

#include "shm/spin.h"

namespace hopd::daemon {
namespace {

// In edges: about what 1,024 seeds and three hops can draw.
constexpr std::uint64_t kUsualJobWork = 1'000'000;

// A job with more work than this many usual bursts runs alone, and its scratch is not kept.
constexpr std::uint64_t kOutsized = 8;
constexpr std::chrono::seconds kKeepScratchFor(10);

}  // namespace

EngineThread::EngineThread(Device& device, const Samplers& samplers, OnCompletions on_completions,
                           std::shared_ptr<EngineHook> hook, PassOn pass_on)
    : device_(device),
      on_completions_(std::move(on_completions)),
      hook_(std::move(hook)),
      pass_on_(std::move(pass_on)),
      burst_work_(device.description().burst_jobs * kUsualJobWork),
      scheduler_(burst_work_, device.description().burst_jobs) {
  for (const auto& sampler : samplers) idle_.push_back({Engine(sampler)});
  thread_ = std::thread([this] { serve(); });
}

EngineThread::~EngineThread() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void EngineThread::submit(std::span<QueuedJob> queue) {
  {
    const std::lock_guard lock(mutex_);
    for (QueuedJob& queued : queue) scheduler_.add(std::move(queued));
    woken_ = true;
  }
  has_news_ = true;
  changed_.notify_one();
}

std::deque<QueuedJob> EngineThread::forget(std::uint64_t client) {
  const std::lock_guard lock(mutex_);
  return scheduler_.forget(client);
}

bool EngineThread::is_idle() {
  const std::lock_guard lock(mutex_);
  return scheduler_.empty() && time_in_burst() == Clock::duration();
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
  pthread_setname_np(pthread_self(), hook_ ? "hopd-rounds" : "hopd-engine");
  if (hook_) hook_->watch([this] { wake(); });
  try {
    while (std::optional<std::vector<QueuedJob>> burst = wait_for_burst()) {
      start(std::move(*burst));
      while (!running_.empty()) {
        hook_ ? serve_hook_and_fill_idle_lanes() : fill_idle_lanes();
        finish_oldest();
      }
    }
  } catch (const std::exception& error) {
    // After such an error CUDA fails every later call of this process.
    spdlog::critical("{} failed while {}. Exiting, to be restarted.", device_.description().name,
                     error.what());
    std::_Exit(EX_SOFTWARE);
  }
  if (hook_) hook_->watch(nullptr);
}

// Returns nothing when stopping, and an empty burst if only the hook has something to do.
std::optional<std::vector<QueuedJob>> EngineThread::wait_for_burst() {
  const bool wants_turn = hook_ && hook_->take_turn();
  const bool may_run = !hook_ || !hook_->holds_jobs_back();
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
    for (Lane& lane : idle_) lane.engine.free_scratch();
    lock.lock();
    changed_.wait(lock, has_work);
  }
  woken_ = false;
  if (stopping_) return std::nullopt;
  return may_run ? scheduler_.next_burst() : std::vector<QueuedJob>();
}

// Starts bursts on idle lanes until the oldest burst ends, so that the device never stands idle.
void EngineThread::fill_idle_lanes() {
  for (bool look = true; !idle_.empty(); look = has_news_.exchange(false)) {
    if (look) start(waiting_burst());
    // A blocking wait sees the burst end sooner than polling, which matters to a lone request.
    if (running_.front().jobs == 1 || !running_.front().engine.is_busy()) return;
  }
}

// The hook's bursts wait for other machines, so this thread sleeps, and the hook has its turns.
// Starting a burst takes rounds, so it may delay the oldest only if that has some read-ahead.
void EngineThread::serve_hook_and_fill_idle_lanes() {
  using namespace std::chrono_literals;
  Lane& oldest = running_.front();
  for (const Clock::time_point began = Clock::now(); oldest.engine.is_busy();) {
    const bool wants_turn = hook_->take_turn();
    if (!idle_.empty() && oldest.reads_ahead && !hook_->holds_jobs_back()) start(waiting_burst());
    const Clock::duration waited = Clock::now() - began;
    if (wants_turn || waited < device_.description().spin || !oldest.engine.is_busy()) continue;
    // Nothing wakes the thread when a GPU finishes, or when a deadline passes.
    const auto pause = std::clamp<Clock::duration>(waited / 16, 50us, 100ms);
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, pause, [this] { return std::exchange(woken_, false); });
  }
}

std::vector<QueuedJob> EngineThread::waiting_burst() {
  const std::lock_guard lock(mutex_);
  // A job that found no memory must have the device to itself, and so must an outsized one.
  const bool may_join = !stopping_ && !running_.front().outsized &&
                        !scheduler_.next_is_alone(kOutsized * burst_work_);
  return may_join ? scheduler_.next_burst() : std::vector<QueuedJob>();
}

void EngineThread::start(std::vector<QueuedJob> burst) {
  if (burst.empty()) return;
  if (running_.empty()) burst_began_ = Clock::now();
  running_.splice(running_.end(), idle_, idle_.begin());
  Lane& lane = running_.back();
  lane.jobs = burst.size();
  lane.reads_ahead = std::ranges::count(burst, shm::Need::ahead, &QueuedJob::need) > 0;
  is_reading_disk_ = std::ranges::any_of(burst, &kernels::Job::reads_disk, &QueuedJob::job);
  lane.outsized = burst.front().alone || burst.front().job.work() > kOutsized * burst_work_;
  if (burst.front().alone) {
    for (Lane& other : idle_) other.engine.free_scratch();
  }
  lane.engine.start(std::move(burst));
}

void EngineThread::finish_oldest() {
  idle_.splice(idle_.begin(), running_, running_.begin());
  Lane& lane = idle_.front();
  BurstResult result = lane.engine.finish();
  burst_began_ = running_.empty() ? Clock::time_point() : Clock::now();
  ++bursts_;
  batches_ += std::ranges::count_if(result.completions, [](const Completion& completion) {
    return std::holds_alternative<Sample>(completion.result);
  });
  on_completions_(std::move(result.completions));
  if (lane.outsized) lane.engine.free_scratch();
  std::vector<QueuedJob> staying;
  for (QueuedJob& rerun : result.reruns) {
    if (!pass_on_ || !pass_on_(rerun)) staying.push_back(std::move(rerun));
  }
  const std::lock_guard lock(mutex_);
  std::ranges::reverse(staying);  // add_rerun puts each job at the front.
  for (QueuedJob& rerun : staying) scheduler_.add_rerun(std::move(rerun));
}

}  // namespace hopd::daemon
