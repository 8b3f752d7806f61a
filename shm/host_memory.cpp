#include "shm/host_memory.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <mutex>

#include "shm/cgroup.h"

namespace hopd::shm {
namespace {

using Clock = std::chrono::steady_clock;

// Measuring the spare memory reads several files, so claims reuse a reading for this long.
constexpr std::chrono::milliseconds kReadingLasts(20);

struct ClaimTotals {
  std::mutex mutex;
  std::uint64_t spare = 0;  // At the last reading, less all that was claimed since.
  Clock::time_point read_at;
  std::uint64_t claimed = 0;  // The sum of the claims that still exist.
};

// Never destroyed, since threads allocate until the process ends.
ClaimTotals& claim_totals() {
  static ClaimTotals& kept = *new ClaimTotals;
  return kept;
}

std::uint64_t free_on_machine() {
  std::ifstream info("/proc/meminfo");
  for (std::string word; info >> word;) {
    std::uint64_t kibibytes = 0;
    if (word == "MemAvailable:" && info >> kibibytes) return kibibytes * 1024;
  }
  return UINT64_MAX;
}

}  // namespace

thread_local bool is_new_checked = true;

std::uint64_t total_host_memory() {
  const auto physical = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  return std::min(physical, Cgroups().memory_limit().value_or(physical));
}

std::uint64_t spare_host_memory() {
  constexpr std::uint64_t kLeastMargin = 32 << 20;
  constexpr std::uint64_t kMostMargin = 512 << 20;
  const std::uint64_t free =
      std::min(free_on_machine(), Cgroups().memory_left().value_or(UINT64_MAX));
  return free - std::min(free, std::clamp(total_host_memory() / 20, kLeastMargin, kMostMargin));
}

HostMemoryShort::HostMemoryShort(std::uint64_t wanted, std::uint64_t spare)
    // NOLINTNEXTLINE(bugprone-throw-keyword-missing): it only holds the text, and copies safely.
    : text_(fmt::format(
          "it needs {} MiB more of host memory, and the machine or its cgroup has {} MiB to spare",
          (wanted + (1 << 20) - 1) >> 20, spare >> 20)) {}

HostMemoryClaim::HostMemoryClaim(std::uint64_t bytes) : bytes_(bytes) {
  ClaimTotals& all = claim_totals();
  const std::lock_guard lock(all.mutex);
  const bool is_fresh = Clock::now() - all.read_at < kReadingLasts;
  if (!is_fresh || bytes > all.spare) {
    const std::uint64_t spare = spare_host_memory();
    all.spare = spare - std::min(spare, all.claimed);
    all.read_at = Clock::now();
  }
  if (bytes > all.spare) throw HostMemoryShort(bytes, all.spare);
  is_large_share_ = bytes > all.spare / 16;
  all.spare -= bytes;
  all.claimed += bytes;
}

HostMemoryClaim::~HostMemoryClaim() {
  const std::lock_guard lock(claim_totals().mutex);
  claim_totals().claimed -= bytes_;
}

}  // namespace hopd::shm
