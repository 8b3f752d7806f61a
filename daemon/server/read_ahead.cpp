#include "daemon/server/read_ahead.h"

#include <algorithm>

namespace hopd::daemon {
namespace {

// Pinned rows do not count for a result in host memory, whose own way over PCIe takes longer.
bool fetches_rows(const kernels::Job& job, Memory memory) {
  if (job.graph->is_part) return !job.attributes.empty();
  if (memory == Memory::host) return job.reads_disk();
  return std::ranges::any_of(job.attributes,
                             [](const auto& each) { return each.source != nullptr; });
}

}  // namespace

// A burst fetches each row once, so a stream that fetches rows gets all the room that it can keep.
// Slots are a little larger than their batches.
std::uint64_t usual_read_ahead(const QueuedJob& queued, Memory memory,
                               const std::map<std::uint64_t, Session>& sessions) {
  const shm::Arena& arena = *queued.arena;
  const std::uint64_t usual =
      std::max<std::uint64_t>(memory == Memory::gpu ? arena.quota() / 5 * 2 : 0, 1 << 30);
  if (!fetches_rows(queued.job, memory)) return usual;
  const std::size_t others = std::ranges::count_if(sessions, [&](const auto& each) {
    return each.first != queued.reply_to.client && each.second.holds_results_in(arena.budget());
  });
  return std::max(usual, arena.room_ahead(others + 1) / 9 * 8);
}

}  // namespace hopd::daemon
