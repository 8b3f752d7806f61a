#include "libclient/protocol/checks.h"

#include <fmt/format.h>
#include <hopd/error.h>

#include <algorithm>

#include "libclient/protocol/text.h"

namespace hopd::protocol {

void check_graph_name(std::string_view name) {
  constexpr std::size_t kMaxLength = 128;
  const auto is_word = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
  };
  const auto is_allowed = [&](char c) { return is_word(c) || c == '-' || c == '.'; };
  if (!name.empty() && name.size() <= kMaxLength && is_word(name.front()) &&
      std::ranges::all_of(name, is_allowed)) {
    return;
  }
  throw Error(ErrorCode::invalid_argument,
              fmt::format("{} cannot name a graph. Use 1 to {} ASCII letters, digits, '_', '-' and "
                          "'.', and do not start with '-' or '.'.",
                          quote(name), kMaxLength));
}

void check_partition_label(std::string_view label) {
  constexpr std::size_t kMaxLength = 32;
  if (label.size() <= kMaxLength && printable(label) == label) return;
  throw Error(ErrorCode::invalid_argument,
              fmt::format("{} cannot label a partition. Use up to {} bytes of printable text.",
                          quote(label), kMaxLength));
}

void check_node_ids(IdView ids, std::string_view what, std::string_view graph,
                    std::uint64_t num_nodes) {
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (static_cast<std::uint64_t>(ids[i]) < num_nodes) continue;
    throw Error(ErrorCode::node_out_of_range,
                fmt::format("{}[{}] is {}, but graph '{}' has {} nodes, numbered from 0. Pass ids "
                            "in that range; if the graph's ids were mapped, use to_index first.",
                            what, i, ids[i], graph, num_nodes));
  }
}

void check_seed_count(std::uint64_t seeds, std::uint64_t max_seeds) {
  if (seeds <= max_seeds) return;
  throw Error(ErrorCode::limit_exceeded,
              fmt::format("the request names {} nodes, and the daemon takes at most {}. Split it "
                          "into batches, or raise limits.seeds in the daemon's configuration.",
                          seeds, max_seeds));
}

void check_hop_count(std::uint64_t hops, std::uint64_t max_hops) {
  if (hops <= max_hops) return;
  throw Error(ErrorCode::limit_exceeded,
              fmt::format("the request has {} hops, and the daemon takes at most {}. Give fewer "
                          "fanouts, or raise limits.hops in the daemon's configuration.",
                          hops, max_hops));
}

}  // namespace hopd::protocol
