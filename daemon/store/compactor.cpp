#include "daemon/store/compactor.h"

#include <pthread.h>
#include <spdlog/spdlog.h>

#include "daemon/common/current_error.h"
#include "daemon/version/fold.h"
#include "libclient/protocol/text.h"

namespace hopd::daemon {
namespace {

using std::chrono::seconds;

constexpr std::chrono::milliseconds kLookEvery(50);
constexpr seconds kLookWhenIdleEvery(1);
constexpr seconds kRetryAfter(10);

// A smaller graph counts as this large, or it would be compacted after every update.
constexpr std::uint64_t kLeastBytes = 8 << 20;

// The longer of `least` and the time that `bytes` take at `megabytes` a second.
std::chrono::duration<double> time_for(std::uint64_t bytes, double megabytes, seconds least) {
  return std::max<std::chrono::duration<double>>(
      least, std::chrono::duration<double>(static_cast<double>(bytes) / (megabytes * 1e6)));
}

}  // namespace

Compactor::Compactor(Catalog& catalog, Hardware& hardware)
    : catalog_(catalog),
      hardware_(hardware),
      thread_([this](const std::stop_token& stop) { serve(stop); }) {}

void Compactor::on_update() {
  const std::lock_guard lock(mutex_);
  if (!std::exchange(has_news_, true)) changed_.notify_one();
}

void Compactor::serve(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "hopd-compactor");
  std::unique_lock lock(mutex_);
  for (bool has_overlays = false; !stop.stop_requested();) {
    const auto has_news = [this] { return has_news_; };
    has_overlays ? changed_.wait_for(lock, stop, kLookWhenIdleEvery, has_news)
                 : changed_.wait(lock, stop, has_news);
    changed_.wait_for(lock, stop, kLookEvery, [] { return false; });
    has_news_ = false;
    lock.unlock();
    has_overlays = take_turn();
    lock.lock();
  }
}

// Returns whether any graph has an overlay.
bool Compactor::take_turn() {
  std::erase_if(next_try_, [](const auto& each) { return each.second < Clock::now(); });
  std::vector<std::string> names;
  for (const GraphPtr& graph : catalog_.list()) {
    if (graph->has_overlay()) names.push_back(graph->name());
  }
  for (const std::string& name : names) {
    const std::shared_ptr<NameLocks> locks = catalog_.locks_of(name);
    std::unique_lock state(locks->state);
    const bool is_wanted = [&, timeline = catalog_.timeline(name)] {
      return timeline && is_due(*timeline);
    }();
    state.unlock();
    if (is_wanted && !next_try_.contains(name) && !compact(name))
      next_try_[name] = Clock::now() + kRetryAfter;
  }
  return !names.empty();
}

// Every bound grows with the graph, so that compaction takes a bounded share of the time.
bool Compactor::is_due(const Timeline& timeline) const {
  const Graph& head = *timeline.head();
  if (!head.has_overlay()) return false;
  const std::uint64_t needed = bytes_to_fold(head);
  const std::uint64_t bytes = std::max(needed, kLeastBytes);
  const std::uint64_t overlay = head.overlay().bytes();
  const std::uint64_t free = hardware_.host_graphs.limit() - hardware_.host_graphs.used();
  const bool is_last_chance = free > needed + overlay && free < needed + 3 * overlay;
  const Timeline::Debt& debt = timeline.debt();
  const auto age_of = [](std::optional<Clock::time_point> time) {
    return time ? Clock::now() - *time : Clock::duration();
  };
  return std::max(overlay, timeline.committed_bytes()) >= hardware_.overlay_limit.of(bytes) ||
         (is_last_chance && overlay > needed / 16) ||
         // Updates reach the most sampled columns first, so even a small overlay slows sampling.
         (overlay > bytes / 32 && age_of(debt.last_update) > time_for(bytes, 200, seconds(2))) ||
         debt.replay_time > time_for(bytes, 100, seconds(1)) ||
         age_of(debt.first_erasure) > time_for(bytes, 50, seconds(2)) ||
         age_of(debt.first_removal) > time_for(bytes, 1, seconds(60));
}

bool Compactor::is_overdue(const Graph& head) const {
  constexpr std::uint64_t kNeverBelow = 256 << 20;
  if (head.overlay().bytes() < kNeverBelow) return false;
  const std::uint64_t bytes = bytes_to_fold(head);
  return head.overlay().bytes() > std::max(2 * bytes, 4 * hardware_.overlay_limit.of(bytes));
}

bool Compactor::compact(const std::string& name) {
  const std::lock_guard lock(compacting_);
  try {
    rebuild(name);
    return true;
  } catch (const std::system_error& error) {
    spdlog::warn("could not compact graph '{}': {}", name, disk_failure("write it", error).what());
  } catch (const std::exception&) {
    if (!thread_.get_stop_token().stop_requested())
      spdlog::warn("could not compact graph '{}': {}", name, current_error().what());
  }
  return false;
}

void Compactor::rebuild(const std::string& name) {
  constexpr int kMostRounds = 4;
  constexpr std::uint64_t kFewBytes = 64 << 10;
  const Clock::time_point start = Clock::now();
  const std::shared_ptr<NameLocks> locks = catalog_.locks_of(name);
  std::unique_lock state(locks->state);
  const TimelinePtr old = catalog_.timeline(name);
  if (!old || !old->log()) return;
  const std::shared_ptr<const UpdateLog> old_log = old->log();
  const GraphPtr folded = old->head();
  std::vector<std::uint64_t> recent = old->recent();
  std::uint64_t done = old->committed_bytes();
  state.unlock();

  const TimelinePtr next = catalog_.place(
      name,
      fold(*folded, plan_fold(*folded, {}, RemovedRows::left_out), {}, hardware_.host_graphs,
           catalog_.tier_for_loading(name), thread_.get_stop_token()),
      &folded->base(), std::move(recent));

  const std::lock_guard files(locks->files);
  if (catalog_.timeline(name) != old) return;  // It has been overwritten or dropped.
  NewFiles added = catalog_.write_arrays(next->head()->base());
  const std::filesystem::path dir = catalog_.store().arrays_dir(name);
  next->set_log(std::make_shared<UpdateLog>(dir));
  added.add(UpdateLog::path_of(dir, next->log()->id()));
  // Writers wait only for the last round of catching up.
  for (int round = 1; !state.owns_lock(); ++round) {
    state.lock();
    const std::uint64_t end = old->committed_bytes();
    if (round < kMostRounds && (round == 1 || end - done > kFewBytes)) state.unlock();
    next->catch_up(*old_log, std::exchange(done, end), end);
    next->publish();
  }
  const std::optional<Timeline::Staged>& staged = old->staged();
  const GraphPtr staged_anew = staged ? next->stage(staged->record, kReplayLimits) : nullptr;
  catalog_.install(next, std::move(added));
  old->head()->supersede_by(next->head());
  if (staged) staged->graph->supersede_by(staged_anew);
  state.unlock();
  catalog_.store().sweep(name);
  ++compactions_;
  spdlog::debug("compacted graph '{}' in {:.3f} s", name,
                std::chrono::duration<double>(Clock::now() - start).count());
}

}  // namespace hopd::daemon
