#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hopd::daemon {

// An amount of memory: bytes, or a share of some whole.
class Amount {
 public:
  static Amount bytes(std::uint64_t count) { return {static_cast<double>(count), false}; }
  static Amount percent(double share) { return {share, true}; }

  // "512MiB", "1.5 GB", "25%" or "4096". Nothing for any other text.
  static std::optional<Amount> parse(std::string_view text);

  std::uint64_t of(std::uint64_t whole) const {
    return static_cast<std::uint64_t>(share_ ? static_cast<double>(whole) * value_ / 100 : value_);
  }

 private:
  Amount(double value, bool share) : value_(value), share_(share) {}

  double value_;
  bool share_;
};

struct DeviceChoice {
  bool automatic = true;  // Every GPU, or the CPU if there is none.
  std::vector<int> gpus;  // Otherwise one engine for each of these, or the CPU if there is none.

  // "auto", "cpu" or "0,1". Nothing for any other text.
  static std::optional<DeviceChoice> parse(std::string_view text);
};

// Who may connect, besides root.
enum class Admit : std::uint8_t { user, group, everyone };

struct MemoryConfig {
  Amount host_graphs = Amount::percent(70);     // Of the machine's or the cgroup's memory.
  Amount pinned_graphs = Amount::percent(70);   // Likewise.
  Amount host_results = Amount::percent(20);    // Likewise.
  Amount gpu_graphs = Amount::percent(50);      // Of each GPU's memory.
  Amount gpu_results = Amount::percent(25);     // Likewise.
  Amount client_results = Amount::percent(50);  // Of host_results or gpu_results.
};

struct Limits {
  std::uint64_t clients = 256;
  std::uint64_t seeds = 1 << 23;
  std::uint64_t hops = 32;
  std::uint64_t sample_edges = 1 << 28;
  std::uint64_t scored_entries = std::uint64_t{1} << 32;
};

inline constexpr std::uint64_t kMaxThreads = 1024;

struct Config {
  std::string runtime_dir;  // Empty for the default, like state_dir.
  std::string state_dir;
  DeviceChoice device;
  std::uint64_t threads = 0;  // 0 for one on each core that the daemon may use.
  std::string log_level = "info";
  Admit admit = Admit::group;
  MemoryConfig memory;
  Limits limits;
};

// Throws hopd::Error, naming the line, for anything it does not understand.
Config read_config(const std::string& path);

}  // namespace hopd::daemon
