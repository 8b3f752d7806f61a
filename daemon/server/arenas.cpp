#include "daemon/server/arenas.h"

namespace hopd::daemon {
namespace {

// Pinned rows do not count for a result in host memory, which takes longer to cross PCIe than they.
bool fetches_rows(const kernels::Job& job, Memory memory) {
  if (job.graph->is_part) return !job.attributes.empty();
  if (memory == Memory::host) return job.reads_disk();
  return std::ranges::any_of(job.attributes,
                             [](const auto& each) { return each.source != nullptr; });
}

}  // namespace

std::shared_ptr<shm::Arena> Arenas::make(Device& device, Memory memory) {
  shm::Budget& budget = memory == Memory::gpu ? device.result_budget() : hardware_.host_results;
  auto arena = std::make_shared<shm::Arena>(
      [&device, memory](std::uint64_t bytes) { return device.make_chunk(memory, bytes); },
      client_share_.of(budget.limit()), budget,
      [this, &budget] { retire_unused_since(shm::Arena::Clock::time_point::max(), &budget); });
  const std::lock_guard lock(mutex_);
  std::erase_if(arenas_, [](const auto& earlier) { return earlier.expired(); });
  arenas_.push_back(arena);
  return arena;
}

// A burst fetches each row once, so a stream that fetches rows gets all the room that it can keep.
// Slots are a little larger than their batches.
std::uint64_t Arenas::usual_read_ahead(const shm::Arena& arena, Memory memory,
                                       const kernels::Job& job) {
  const std::uint64_t usual =
      std::max<std::uint64_t>(memory == Memory::gpu ? arena.quota() / 5 * 2 : 0, 1 << 30);
  if (!fetches_rows(job, memory)) return usual;
  const std::size_t others = std::ranges::count_if(living(), [&](const auto& each) {
    return each.get() != &arena && &each->budget() == &arena.budget() && each->held_bytes() > 0;
  });
  return std::max(usual, arena.room_ahead(others + 1) / 9 * 8);
}

void Arenas::retire_unused_since(shm::Arena::Clock::time_point time, const shm::Budget* budget) {
  for (const auto& arena : living()) {
    if (budget == nullptr || budget == &arena->budget()) arena->retire_unused_since(time);
  }
}

std::vector<std::shared_ptr<shm::Arena>> Arenas::living() {
  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<shm::Arena>> alive;
  for (const auto& arena : arenas_) {
    if (auto each = arena.lock()) alive.push_back(std::move(each));
  }
  return alive;
}

}  // namespace hopd::daemon
