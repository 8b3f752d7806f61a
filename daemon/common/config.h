#pragma once

#include <hopd/info.h>
#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libclient/protocol/address.h"
#include "libclient/protocol/amount.h"

namespace hopd::daemon {

using protocol::Amount;

struct DeviceChoice {
  bool automatic = true;  // Use every GPU, or the CPU if there is none.
  std::vector<int> gpus;  // If not automatic, use these GPUs, or the CPU if the list is empty.

  // Parses "auto", "cpu" or a list such as "0,1". Returns nothing for any other text.
  static std::optional<DeviceChoice> parse(std::string_view text);
};

// Who may connect, besides root.
enum class Admit : std::uint8_t { user, group, everyone };

struct MemoryConfig {
  // The first three are shares of the machine's or cgroup's memory, the next two of each GPU's.
  Amount host_graphs = Amount::percent(70);
  Amount pinned_graphs = Amount::percent(70);
  Amount host_results = Amount::percent(20);
  Amount gpu_graphs = Amount::percent(50);
  Amount gpu_results = Amount::percent(25);
  Amount client_results = Amount::percent(50);  // Of host_results or gpu_results.
  Amount overlay = Amount::percent(50);  // Of the arrays that compacting a graph would rewrite.
};

struct Limits {
  std::uint64_t clients = 256;
  std::uint64_t seeds = 1 << 23;
  std::uint64_t hops = 32;
  std::uint64_t sample_edges = 1 << 28;
  std::uint64_t scored_entries = std::uint64_t{1} << 32;
  LoadLimits loads;
};

struct MetricsConfig {
  std::uint16_t port = 0;  // 0 for none.
  std::string address = "127.0.0.1";
};

struct ClusterConfig {
  std::uint32_t rank = 0;
  std::vector<protocol::Address> hosts;  // By rank, as are the keys. Empty without a cluster.
  std::vector<std::string> public_keys;
  std::string secret_key;
  std::optional<protocol::Address> listen;
  std::string transport = "auto";
  std::uint32_t deadline_seconds = 15;
  std::uint64_t buffer_bytes = std::uint64_t{256} << 20;
  std::uint64_t row_cache_bytes = std::uint64_t{1} << 30;

  std::uint32_t ranks() const { return static_cast<std::uint32_t>(hosts.size()); }
  std::chrono::milliseconds deadline() const { return std::chrono::seconds(deadline_seconds); }
};

// Both keys are in Z85. Returns "" if `secret_key` is not a valid key.
std::string public_key_of(const std::string& secret_key);

inline constexpr std::uint64_t kMaxThreads = 1024;

struct Config {
  std::string runtime_dir;  // This and `state_dir` are empty for the default.
  std::string state_dir;
  DeviceChoice device;
  std::uint64_t threads = 0;  // 0 for one on each core that the daemon may use.
  bool small_jobs_on_cpu = true;
  std::string log_level = "info";
  Admit admit = Admit::group;
  std::optional<gid_t> admin_group;  // Its members may drop any graph, as root may.
  MemoryConfig memory;
  Limits limits;
  MetricsConfig metrics;
  ClusterConfig cluster;
};

// Throws hopd::Error, naming the line, for anything it does not understand.
Config read_config(const std::string& path);

}  // namespace hopd::daemon
