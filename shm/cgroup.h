// What the control groups that a process runs in allow it, in version 1 or 2.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

namespace hopd::shm {

// A group's limit binds all below it, so each answer is the least from the process's own group up.
// An empty result means that there is no limit. The files are read anew in each call.
class Cgroups {
 public:
  explicit Cgroups(const std::filesystem::path& listing = "/proc/self/cgroup",
                   const std::filesystem::path& mounts = "/sys/fs/cgroup");

  std::optional<std::uint64_t> memory_limit() const;

  // The kernel would drop cached files before it killed anyone, so those count as free.
  std::optional<std::uint64_t> memory_left() const;

  // A quota of CPU time, rounded up to whole cores.
  std::optional<std::uint64_t> cores() const;

 private:
  std::vector<std::filesystem::path> memory_groups_;
  std::vector<std::filesystem::path> cpu_groups_;
};

}  // namespace hopd::shm
