#include "shm/cgroup.h"

#include <algorithm>
#include <fstream>
#include <string>

namespace hopd::shm {
namespace {

namespace fs = std::filesystem;
using Limit = std::optional<std::uint64_t>;

// Version 2 writes no limit as "max", and version 1 as -1 or as nearly 2^63.
Limit number_in(std::istream& text) {
  constexpr std::int64_t kAsGoodAsNone = std::int64_t{1} << 60;
  std::int64_t number = 0;
  return text >> number && number >= 0 && number < kAsGoodAsNone ? Limit(number) : std::nullopt;
}

// Reads the number from cgroup version 2's file, or from version 1's if that cannot be opened.
Limit number_in(const fs::path& group, const char* in_version_2, const char* in_version_1) {
  std::ifstream file(group / in_version_2);
  if (!file) file.open(group / in_version_1);
  return number_in(file);
}

Limit memory_limit_of(const fs::path& group) {
  return number_in(group, "memory.max", "memory.limit_in_bytes");
}

// Counts the caches that the kernel can drop. Shared memory is left out: dropping it needs swap.
std::uint64_t droppable_bytes(const fs::path& group) {
  const bool is_version_2 = fs::exists(group / "memory.max");
  const std::string start = is_version_2 ? "" : "total_";
  std::ifstream figures(group / "memory.stat");
  std::uint64_t sum = 0;
  std::string name;
  for (std::uint64_t bytes = 0; figures >> name >> bytes;) {
    if (name == start + "active_file" || name == start + "inactive_file" ||
        name == "slab_reclaimable")
      sum += bytes;
  }
  return sum;
}

Limit memory_left_in(const fs::path& group) {
  const Limit limit = memory_limit_of(group);
  if (!limit) return std::nullopt;
  const std::uint64_t used =
      number_in(group, "memory.current", "memory.usage_in_bytes").value_or(0);
  return *limit - std::min(*limit, used - std::min(used, droppable_bytes(group)));
}

Limit cores_of(const fs::path& group) {
  std::ifstream file(group / "cpu.max");
  const bool is_version_2 = file.is_open();
  if (!is_version_2) file.open(group / "cpu.cfs_quota_us");
  const Limit quota = number_in(file);
  if (!is_version_2) file = std::ifstream(group / "cpu.cfs_period_us");
  const Limit period = number_in(file);
  if (!quota || !period || *period == 0) return std::nullopt;
  return (*quota + *period - 1) / *period;
}

Limit least_of(const std::vector<fs::path>& groups, Limit (*limit_of)(const fs::path&)) {
  Limit least;
  for (const fs::path& group : groups) {
    if (const Limit own = limit_of(group)) least = std::min(*own, least.value_or(*own));
  }
  return least;
}

}  // namespace

// A line is ID:CONTROLLERS:PATH. Version 2's has no controllers, and serves them all.
Cgroups::Cgroups(const fs::path& listing, const fs::path& mounts) {
  std::ifstream lines(listing);
  for (std::string id, controllers, path; std::getline(lines, id, ':') &&
                                          std::getline(lines, controllers, ':') &&
                                          std::getline(lines, path);) {
    for (const auto& [name, groups] :
         {std::pair("memory", &memory_groups_), {"cpu", &cpu_groups_}}) {
      const bool is_listed =
          ("," + controllers + ",").find(std::string(",") + name + ",") != std::string::npos;
      if (!is_listed && !controllers.empty()) continue;
      // A container may see the host's path, but have its own group mounted as the top.
      for (fs::path group = fs::path(path).relative_path();; group = group.parent_path()) {
        groups->push_back((is_listed ? mounts / name : mounts) / group);
        if (group.empty()) break;
      }
    }
  }
}

Limit Cgroups::memory_limit() const { return least_of(memory_groups_, memory_limit_of); }
Limit Cgroups::memory_left() const { return least_of(memory_groups_, memory_left_in); }
Limit Cgroups::cores() const { return least_of(cpu_groups_, cores_of); }

}  // namespace hopd::shm
