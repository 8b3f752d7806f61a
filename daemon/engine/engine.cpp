#include "daemon/engine/engine.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "libclient/protocol/text.h"
#include "shm/host_memory.h"

namespace hopd::daemon {
namespace {

using protocol::byte_size;

// A result this small gets room for its whole capacity.
constexpr std::uint64_t kSmallResult = std::uint64_t{256} << 10;
constexpr std::size_t kMostRememberedKinds = 1024;

Error refusal(const shm::Arena& arena, shm::Shortage shortage, std::uint64_t bytes) {
  if (shortage == shm::Shortage::budget) {
    return {ErrorCode::out_of_memory,
            fmt::format("the result needs {}, but clients hold {} of the daemon's {} for results. "
                        "Release batches, or raise memory.gpu_results or memory.host_results.",
                        byte_size(bytes), byte_size(arena.budget().used()),
                        byte_size(arena.budget().limit()))};
  }
  return {ErrorCode::quota_exceeded,
          fmt::format("the result needs {} bytes, and this client holds {} bytes of batches, which "
                      "keep {} of its quota of {} in use. Let earlier batches go, ask for less, or "
                      "raise memory.client_results in the daemon's configuration.",
                      bytes, arena.held_bytes(), byte_size(arena.chunk_bytes()),
                      byte_size(arena.quota()))};
}

std::variant<shm::Slot, Error> allocate(const QueuedJob& queued, std::uint64_t bytes) {
  std::string cause = "it is out of memory";
  try {
    auto granted = queued.arena->allocate(bytes, queued.need);
    if (auto* const slot = std::get_if<shm::Slot>(&granted)) return std::move(*slot);
    return refusal(*queued.arena, std::get<shm::Shortage>(granted), bytes);
  } catch (const shm::HostMemoryShort& error) {
    cause = error.what();
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): that is the cause above.
  } catch (const std::exception& error) {
    cause = error.what();
  }
  return Error(
      ErrorCode::out_of_memory,
      fmt::format("the device has no room for a result of {}: {}. Release batches, or free "
                  "memory on it.",
                  byte_size(bytes), cause));
}

Error too_long_a_walk(std::uint64_t most_work) {
  return {
      ErrorCode::limit_exceeded,
      fmt::format("the walks draw or pass over more than {} column entries, which is all that the "
                  "daemon allows. Take fewer or shorter ones, bring p and q nearer to 1, or "
                  "raise limits.scored_entries in the daemon's configuration.",
                  most_work)};
}

// Read-ahead that lacks memory is no error: its client asks again when it needs the batch.
Completion failure_of(const QueuedJob& queued, Error error) {
  const bool is_shortage =
      error.code() == ErrorCode::out_of_memory || error.code() == ErrorCode::quota_exceeded;
  if (is_shortage && queued.need == shm::Need::ahead) return {queued.reply_to, Deferred{}};
  return {queued.reply_to, std::move(error)};
}

}  // namespace

void Engine::start(std::vector<QueuedJob> queue) {
  admit(std::move(queue));
  attempt([this] {
    std::vector<const kernels::Job*> jobs(burst_.size());
    std::ranges::transform(burst_, jobs.begin(),
                           [](const Running& each) { return &each.queued.job; });
    kernels::run_operations(*sampler_, jobs);
    sampler_->emit_ahead(results());
  });
}

BurstResult Engine::finish() {
  attempt([this] {
    emit();
    settle();
  });
  sampler_->end();
  for (Running& each : burst_) {
    if (each.delivered)
      std::get<Sample>(result_.completions[*each.delivered].result).spent =
          std::move(each.queued.job);
  }
  burst_.clear();
  return std::exchange(result_, {});
}

// Runs `work`. If it is interrupted, or lacks memory or rows, each unanswered job fails or is run
// again.
template <class Work>
void Engine::attempt(Work work) {
  try {
    if (!burst_.empty()) work();
    return;
  } catch (const BurstInterrupted& interruption) {
    for (std::size_t i = 0; i < burst_.size(); ++i) {
      if (burst_[i].answered) continue;
      if (const std::optional<Error>& failure = interruption.failures[i]) {
        result_.completions.push_back(failure_of(burst_[i].queued, *failure));
      } else {
        result_.reruns.push_back(std::move(burst_[i].queued));
      }
    }
  } catch (const std::bad_alloc&) {
    sampler_->give_way();
    retry_apart({ErrorCode::out_of_memory,
                 "the device has no memory left to draw this sample in. Use fewer seeds or smaller "
                 "fanouts, free memory on it, or raise the cgroup's limit."});
  } catch (const kernels::UnreadableRows& error) {
    retry_apart({ErrorCode::system, error.what()});
  }
  burst_.clear();
}

// Some job of the burst has met `error`, or another burst held the memory. Running each alone shows
// which.
void Engine::retry_apart(const Error& error) {
  std::erase_if(burst_, [](const Running& each) { return each.answered; });
  for (Running& each : burst_) {
    const bool was_alone = std::exchange(each.queued.alone, true) && burst_.size() == 1;
    if (!was_alone || each.queued.job.is_cancelled()) {
      result_.reruns.push_back(std::move(each.queued));
    } else {
      result_.completions.push_back(failure_of(each.queued, error));
    }
  }
}

std::vector<kernels::Result> Engine::results() const {
  std::vector<kernels::Result> results;
  results.reserve(burst_.size());
  for (const Running& each : burst_) {
    const shm::SlotPlace& place = each.slot.place();
    results.emplace_back(reinterpret_cast<std::int64_t*>(place.address),
                         place.size / sizeof(std::int64_t));
  }
  return results;
}

void Engine::emit() {
  std::vector<kernels::Outcome> outcomes = sampler_->emit(results());
  for (std::size_t i = 0; i < burst_.size(); ++i) burst_[i].outcome = std::move(outcomes[i]);
}

// Gives each job a slot of its likely size, so that the burst needs only one wait.
void Engine::admit(std::vector<QueuedJob> queue) {
  result_.completions.reserve(queue.size());
  for (QueuedJob& queued : queue) {
    if (queued.job.is_cancelled()) {
      result_.completions.push_back({queued.reply_to, Deferred{}});
      continue;
    }
    auto granted = allocate(queued, likely_bytes(queued.job));
    if (auto* const slot = std::get_if<shm::Slot>(&granted)) {
      burst_.push_back({std::move(queued), std::move(*slot)});
    } else if (queued.need == shm::Need::now) {
      burst_.push_back({std::move(queued)});  // Its true size may yet fit.
    } else {
      result_.completions.push_back({queued.reply_to, Deferred{}});
    }
  }
}

// Delivers the results that fitted their slots. The others are still in scratch, so they are only
// emitted again, into slots of their true size.
void Engine::settle() {
  const auto deliver = [&](Running& done) {
    done.answered = true;
    const auto chunk = done.queued.arena->chunk(done.slot.place().chunk);
    result_.completions.push_back(
        {done.queued.reply_to, Sample{std::exchange(done.slot, {}), chunk ? chunk->size : 0,
                                      kernels::map_result(done.queued.job, done.outcome)}});
    done.delivered = result_.completions.size() - 1;
  };
  std::vector<std::pair<Running*, std::uint64_t>> misfits;
  std::vector<std::pair<Running*, std::size_t>> overflows;
  for (Running& each : burst_) {
    const kernels::Job& job = each.queued.job;
    if (job.is_cancelled()) {
      each.answered = true;
      each.slot = {};
      result_.completions.push_back({each.queued.reply_to, Deferred{}});
      continue;
    }
    const std::uint64_t bytes = kernels::result_size(job, each.outcome) * sizeof(std::int64_t);
    const auto* const walk = job.find<kernels::Walk>();
    if (walk != nullptr && each.outcome.front().scores_wanted > walk->rule.most_work) {
      each.answered = true;
      result_.completions.push_back({each.queued.reply_to, too_long_a_walk(walk->rule.most_work)});
    } else if (const auto hop = kernels::overflowed_hop(job, each.outcome)) {
      overflows.emplace_back(&each, *hop);
    } else if (remember_bytes(job, bytes); bytes <= each.slot.place().size) {
      each.slot.shrink(bytes);
      deliver(each);
    } else {
      misfits.emplace_back(&each, bytes);
    }
    each.slot = {};
  }

  std::vector<Running*> second_try;
  for (const auto& [each, bytes] : misfits) {
    auto granted = allocate(each->queued, bytes);
    if (auto* const slot = std::get_if<shm::Slot>(&granted)) {
      each->slot = std::move(*slot);
      second_try.push_back(each);
    } else {
      each->answered = true;
      result_.completions.push_back(failure_of(each->queued, std::get<Error>(granted)));
    }
  }
  if (!second_try.empty()) emit();
  for (Running* each : second_try) deliver(*each);
  for (const auto& [each, hop] : overflows) rerun_larger(*each, hop);
}

void Engine::rerun_larger(Running& overflowed, std::size_t hop) {
  overflowed.answered = true;
  QueuedJob& queued = overflowed.queued;
  try {
    raise_capacities(queued.job, overflowed.outcome, hop, *queued.shape, queued.allowance);
    result_.reruns.push_back(std::move(queued));
  } catch (const Error& error) {
    result_.completions.push_back({queued.reply_to, error});
  }
}

Engine::JobKind Engine::kind_of(const kernels::Job& job) {
  return {job.graph, job.seeds.size(), job.edge_capacity(), kernels::largest_result_size(job)};
}

// Returns 0 for a large job of a new kind, which gets its slot only once its size is known.
std::uint64_t Engine::likely_bytes(const kernels::Job& job) const {
  const std::uint64_t most = kernels::largest_result_size(job) * sizeof(std::int64_t);
  if (most <= kSmallResult) return most;
  const auto recent = recent_bytes_.find(kind_of(job));
  if (recent == recent_bytes_.end()) return 0;
  // The size is rounded up coarsely, so that one batch's slot fits the next.
  const std::uint64_t wanted = recent->second + recent->second / 16;
  const std::uint64_t step = std::max<std::uint64_t>(std::bit_floor(wanted) / 16, 1);
  return std::min(most, kernels::round_up(wanted, step));
}

// Keeps a slowly decaying maximum for each kind of job.
void Engine::remember_bytes(const kernels::Job& job, std::uint64_t bytes) {
  if (recent_bytes_.size() >= kMostRememberedKinds) recent_bytes_.clear();
  std::uint64_t& recent = recent_bytes_[kind_of(job)];
  recent = std::max(bytes, recent - recent / 256);
}

}  // namespace hopd::daemon
