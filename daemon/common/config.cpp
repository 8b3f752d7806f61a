#include "daemon/common/config.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <grp.h>
#include <hopd/error.h>
#include <toml++/toml.h>
#include <zmq.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <functional>
#include <map>
#include <ranges>
#include <set>

#include "libclient/protocol/array_names.h"
#include "libclient/protocol/text.h"

namespace hopd::daemon {
namespace {

// Reads one value into the configuration, or returns false.
struct Setting {
  std::string expected;
  std::function<bool(const toml::node&)> read;
};

using Settings = std::map<std::string, Setting, std::less<>>;

// The value as it would be written after a flag: "cpu", "4096", "0,1".
std::optional<std::string> text_of(const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* number = node.as_integer()) return std::to_string(number->get());
  if (!node.is_array() || !node.is_homogeneous<std::int64_t>()) return std::nullopt;
  std::vector<std::int64_t> numbers;
  for (const toml::node& each : *node.as_array()) numbers.push_back(each.as_integer()->get());
  return fmt::format("{}", fmt::join(numbers, ","));
}

template <class T>
using Parse = std::optional<T> (*)(std::string_view);

template <class Value, class T>
Setting parsed(Value& value, Parse<T> parse, std::string expected) {
  return {std::move(expected), [&value, parse](const toml::node& node) {
            const std::optional<T> read = parse(text_of(node).value_or(""));
            if (read) value = *read;  // NOLINT(*-optional-value-conversion): some are optional.
            return read.has_value();
          }};
}

Setting amount(Amount& value) {
  return parsed(value, Amount::parse, R"(a size such as "8GiB" or "50%")");
}

Setting truth(bool& value) {
  return {"true or false", [&value](const toml::node& node) {
            value = node.value_exact<bool>().value_or(value);
            return node.is_boolean();
          }};
}

template <class Number>
Setting number(Number& value, std::int64_t least, std::int64_t most) {
  return {fmt::format("a whole number from {} to {}", least, most),
          [&value, least, most](const toml::node& node) {
            const std::int64_t read = node.value_exact<std::int64_t>().value_or(-1);
            value = static_cast<Number>(read);
            return read >= least && read <= most;
          }};
}

template <class T>
Setting choice(T& value, const std::map<std::string, T>& choices) {
  std::string expected = "one of";
  for (const auto& [name, each] : choices) expected += fmt::format(" \"{}\"", name);
  return {expected, [&value, choices](const toml::node& node) {
            const auto chosen = choices.find(node.value_or(std::string()));
            if (chosen != choices.end()) value = chosen->second;
            return chosen != choices.end();
          }};
}

// A relative path starts from the configuration file's own folder.
Setting folder(std::string& value, const std::filesystem::path& file) {
  return {"a path in quotes", [&value, file](const toml::node& node) {
            const std::string path = node.value_or(std::string());
            value = file.parent_path() / path;
            return !path.empty() && path.find('\0') == std::string::npos;
          }};
}

template <class T>
Setting for_each_rank(std::vector<T>& values, Parse<T> parse, const char* what) {
  return {fmt::format("a list of 1 to {} {}", protocol::kMaxRanks, what),
          [&values, parse](const toml::node& node) {
            if (!node.is_array()) return false;
            std::set<std::string> distinct;
            for (const toml::node& each : *node.as_array()) {
              const std::string text = each.value_or(std::string());
              const std::optional<T> read = parse(text);
              if (!read || !distinct.insert(text).second) return false;
              values.push_back(*read);
            }
            return !values.empty() && values.size() <= protocol::kMaxRanks;
          }};
}

std::optional<std::string> parse_key(std::string_view text) {
  std::string key(text);
  return public_key_of(key).empty() ? std::nullopt : std::optional(std::move(key));
}

std::optional<std::uint64_t> parse_size(std::string_view text) {
  const std::optional<Amount> size = Amount::parse(text);
  return size && !size->is_share() ? std::optional(size->of(0)) : std::nullopt;
}

std::optional<gid_t> parse_group(std::string_view text) {
  if (const std::optional<gid_t> number = protocol::number_in<gid_t>(text)) return number;
  const group* const found = getgrnam(std::string(text).c_str());
  return found != nullptr ? std::optional(found->gr_gid) : std::nullopt;
}

std::optional<std::string> parse_ip(std::string_view text) {
  const std::string address(text);
  in6_addr parsed{};
  const bool is_ip = inet_pton(AF_INET, address.c_str(), &parsed) == 1 ||
                     inet_pton(AF_INET6, address.c_str(), &parsed) == 1;
  return is_ip && address.find('\0') == std::string::npos ? std::optional(address) : std::nullopt;
}

Settings settings_of(Config& config, const std::string& path) {
  const std::map<std::string, std::string> levels{
      {"debug", "debug"}, {"info", "info"}, {"warning", "warning"}, {"error", "error"}};
  const std::map<std::string, Admit> admits{
      {"user", Admit::user}, {"group", Admit::group}, {"everyone", Admit::everyone}};
  const std::map<std::string, std::string> transports{
      {"auto", "auto"}, {"nccl", "nccl"}, {"zeromq", "zeromq"}};
  ClusterConfig& cluster = config.cluster;
  LoadLimits& loads = config.limits.loads;
  return {
      {"runtime_dir", folder(config.runtime_dir, path)},
      {"state_dir", folder(config.state_dir, path)},
      {"device", parsed(config.device, DeviceChoice::parse,
                        R"("auto", "cpu", or GPU numbers such as "0,1")")},
      {"threads", number(config.threads, 0, kMaxThreads)},
      {"small_jobs_on_cpu", truth(config.small_jobs_on_cpu)},
      {"log_level", choice(config.log_level, levels)},
      {"admit", choice(config.admit, admits)},
      {"admin_group", parsed(config.admin_group, parse_group,
                             "the name or the number of a group of this machine")},
      {"metrics.port", number(config.metrics.port, 0, 65'535)},
      {"metrics.address",
       parsed(config.metrics.address, parse_ip, R"(an IP address such as "0.0.0.0")")},
      {"memory.host_graphs", amount(config.memory.host_graphs)},
      {"memory.pinned_graphs", amount(config.memory.pinned_graphs)},
      {"memory.host_results", amount(config.memory.host_results)},
      {"memory.gpu_graphs", amount(config.memory.gpu_graphs)},
      {"memory.overlay", amount(config.memory.overlay)},
      {"memory.gpu_results", amount(config.memory.gpu_results)},
      {"memory.client_results", amount(config.memory.client_results)},
      {"limits.clients", number(config.limits.clients, 1, 1 << 16)},
      // These keep a message under FlatBuffers' 2 GiB, and a job under kMaxJobSize.
      {"limits.seeds", number(config.limits.seeds, 1, 1 << 26)},
      {"limits.hops", number(config.limits.hops, 1, 1024)},
      {"limits.sample_edges", number(config.limits.sample_edges, 1, 2'000'000'000)},
      {"limits.scored_entries", number(config.limits.scored_entries, 1, std::int64_t{1} << 50)},
      {"limits.graph_nodes", number(loads.nodes, 1, protocol::kMaxNodes)},
      {"limits.graph_edges", number(loads.edges, 1, std::int64_t{1} << 48)},
      {"limits.line_bytes", parsed(loads.line_bytes, parse_size, R"(a size such as "64MiB")")},
      {"limits.unpacked_bytes",
       parsed(loads.unpacked_bytes, parse_size, R"(a size such as "1TiB")")},
      {"cluster.rank", number(cluster.rank, 0, protocol::kMaxRanks - 1)},
      {"cluster.hosts", for_each_rank(cluster.hosts, protocol::Address::parse,
                                      R"(different addresses such as "node1:7400")")},
      {"cluster.public_keys",
       for_each_rank(cluster.public_keys, parse_key, "different keys from 'hopctl cluster init'")},
      {"cluster.secret_key",
       parsed(cluster.secret_key, parse_key, "a key from 'hopctl cluster init'")},
      {"cluster.listen",
       parsed(cluster.listen, protocol::Address::parse, R"(an address such as "0.0.0.0:7400")")},
      {"cluster.transport", choice(cluster.transport, transports)},
      {"cluster.deadline", number(cluster.deadline_seconds, 1, 86'400)},
      {"cluster.buffers", parsed(cluster.buffer_bytes, parse_size, R"(a size such as "256MiB")")},
      {"cluster.row_cache",
       parsed(cluster.row_cache_bytes, parse_size, R"(a size such as "1GiB")")},
  };
}

[[noreturn]] void refuse(const std::string& path, std::size_t line, const std::string& fault) {
  const std::string where = line > 0 ? fmt::format(", line {}", line) : "";
  throw Error(ErrorCode::bad_file,
              fmt::format("{}{}: {}", protocol::printable(path), where, fault));
}

void apply(const Settings& settings, const std::string& key, const toml::node& node,
           const std::string& path) {
  const std::size_t line = node.source().begin.line;
  const auto setting = settings.find(key);
  if (setting == settings.end()) {
    refuse(path, line,
           fmt::format("there is no setting {}. Use one of: {}.", protocol::quote(key),
                       fmt::join(std::views::keys(settings), ", ")));
  }
  if (!setting->second.read(node)) {
    refuse(path, line, fmt::format("{} must be {}.", key, setting->second.expected));
  }
}

void check_cluster(const ClusterConfig& cluster, const std::string& path) {
  const bool alone = cluster.rank == 0 && cluster.hosts.empty() && cluster.public_keys.empty() &&
                     cluster.secret_key.empty();
  if (alone) return;
  const auto require = [&](bool holds, const char* fault) {
    if (holds) return;
    refuse(path, 0, fmt::format("{}. Use a file that 'hopctl cluster init' wrote.", fault));
  };
  require(cluster.rank < cluster.ranks(), "cluster.hosts has no address for cluster.rank");
  require(cluster.public_keys.size() == cluster.hosts.size(),
          "cluster.public_keys must have one key for each of cluster.hosts");
  require(!cluster.secret_key.empty(), "cluster.secret_key is missing");
}

}  // namespace

std::string public_key_of(const std::string& secret_key) {
  std::array<char, 41> key{};
  const bool sound = secret_key.size() == key.size() - 1 &&
                     secret_key.find('\0') == std::string::npos &&
                     zmq_curve_public(key.data(), secret_key.c_str()) == 0;
  return sound ? key.data() : "";
}

std::optional<DeviceChoice> DeviceChoice::parse(std::string_view text) {
  if (text == "auto") return DeviceChoice{};
  DeviceChoice choice{.automatic = false};
  if (text == "cpu") return choice;
  for (const auto word : std::views::split(text, ',')) {
    const int gpu = protocol::number_in<int>({word.begin(), word.end()}).value_or(-1);
    if (gpu < 0) return std::nullopt;
    choice.gpus.push_back(gpu);
  }
  return choice.gpus.empty() ? std::nullopt : std::optional(choice);
}

Config read_config(const std::string& path) {
  if (std::filesystem::is_directory(path)) refuse(path, 0, "this is a folder. Name the file.");
  toml::table file;
  try {
    file = toml::parse_file(path);
  } catch (const toml::parse_error& error) {
    refuse(path, error.source().begin.line,
           fmt::format("{}. Give a readable file of TOML, in UTF-8.",
                       protocol::printable(error.description())));
  }
  Config config;
  const Settings settings = settings_of(config, path);
  for (const auto& [key, node] : file) {
    const std::string name(key.str());
    if (!node.is_table()) {
      apply(settings, name, node, path);
      continue;
    }
    for (const auto& [inner, value] : *node.as_table()) {
      apply(settings, fmt::format("{}.{}", name, inner.str()), value, path);
    }
  }
  check_cluster(config.cluster, path);
  return config;
}

}  // namespace hopd::daemon
