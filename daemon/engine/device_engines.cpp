#include "daemon/engine/device_engines.h"

#include <algorithm>
#include <system_error>

namespace hopd::daemon {
namespace {

// A sampler for a seldom-used engine. It holds threads or a stream only from a burst until `trim`.
class OnDemandSampler final : public kernels::Sampler {
 public:
  explicit OnDemandSampler(Device& device) : device_(device) {}

  void begin(std::span<const kernels::Job* const> jobs) override {
    try {
      if (!real_) real_ = device_.make_background_sampler();
    } catch (const std::system_error&) {
      throw std::bad_alloc();  // A thread could not be started. Only this burst need fail.
    }
    real_->begin(jobs);
  }
  void walk() override { real_->walk(); }
  void expand(std::size_t hop) override { real_->expand(hop); }
  void merge(std::size_t hop) override { real_->merge(hop); }
  void gather() override { real_->gather(); }
  std::vector<kernels::Outcome> emit(std::span<const kernels::Result> results) override {
    return real_->emit(results);
  }
  void trim() override { real_.reset(); }

 private:
  Device& device_;
  std::unique_ptr<kernels::Sampler> real_;
};

// Returns Job::work, in edges, plus what the job's scores would cost a CPU.
std::uint64_t longest_work(const QueuedJob& queued) {
  constexpr std::uint64_t kScoresAnEdge = 8;
  if (queued.job.is_open_ended() || queued.job.reads_disk()) return UINT64_MAX;
  std::uint64_t work = queued.job.work();
  for (const kernels::Step& step : queued.job.steps) work += step.capacity.scores / kScoresAnEdge;
  return work;
}

}  // namespace

bool is_small(const QueuedJob& queued, const DeviceDescription& device) {
  return queued.need == shm::Need::now && longest_work(queued) <= device.most_small_work;
}

DeviceEngines::DeviceEngines(Device& device, const EngineThread::OnCompletions& on_completions)
    : device_(device.description()) {
  for (LongEngine& each : long_) {
    const auto sampler = std::make_shared<OnDemandSampler>(device);
    each.thread = std::make_unique<EngineThread>(device, Samplers{sampler}, on_completions);
  }
  const auto make_engine = [&] {
    Samplers samplers(device_.bursts_at_once);
    for (auto& sampler : samplers) sampler = device.make_sampler();
    return std::make_unique<EngineThread>(
        device, samplers, on_completions, nullptr,
        [this](QueuedJob& queued) { return pass_on_if_long(queued); });
  };
  usual_ = make_engine();
  if (device_.most_small_work > 0) small_ = make_engine();
}

void DeviceEngines::submit(std::span<QueuedJob> queue) {
  // Neighbours for one engine go in together, so that they can share a burst.
  while (!queue.empty()) {
    const bool small = is_small(queue.front(), device_);
    const auto end = std::ranges::find_if(queue, [&](const QueuedJob& each) {
      return is_small(each, device_) != small || is_long(each);
    });
    const std::span run = queue.first(std::max<std::size_t>(end - queue.begin(), 1));
    if (!pass_on_if_long(run.front())) (small ? small_ : usual_)->submit(run);
    queue = queue.subspan(run.size());
  }
}

bool DeviceEngines::is_long(const QueuedJob& queued) const {
  return longest_work(queued) > device_.most_usual_work;
}

// A client keeps to one long engine, and so leaves the others free.
bool DeviceEngines::pass_on_if_long(QueuedJob& queued) {
  if (!is_long(queued)) return false;
  const std::lock_guard lock(mutex_);
  // A cancelled job's client may have been forgotten, and submitting would register it again.
  if (queued.job.is_cancelled()) return false;
  const std::uint64_t client = queued.reply_to.client;
  auto* engine = std::ranges::find(long_, client, &LongEngine::last_client);
  if (engine == long_.end())
    engine =
        std::ranges::find_if(long_, [](const LongEngine& each) { return each.thread->is_idle(); });
  if (engine == long_.end()) engine = &long_.at(client % kLongEngines);
  engine->last_client = client;
  engine->thread->submit({&queued, 1});
  return true;
}

std::vector<std::deque<QueuedJob>> DeviceEngines::forget(std::uint64_t client) {
  const std::lock_guard lock(mutex_);
  std::vector<std::deque<QueuedJob>> waiting;
  for (EngineThread* engine : all()) waiting.push_back(engine->forget(client));
  return waiting;
}

std::vector<EngineThread*> DeviceEngines::all() const {
  std::vector<EngineThread*> engines{usual_.get()};
  if (small_) engines.push_back(small_.get());
  for (const LongEngine& each : long_) engines.push_back(each.thread.get());
  return engines;
}

}  // namespace hopd::daemon
