#include "daemon/server/arenas.h"

namespace hopd::daemon {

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
