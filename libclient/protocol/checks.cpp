#include "libclient/protocol/checks.h"

#include <fmt/format.h>
#include <hopd/error.h>

#include <algorithm>

#include "libclient/protocol/limits.h"
#include "libclient/protocol/text.h"

namespace hopd::protocol {

namespace {

constexpr std::size_t kMaxNameBytes = 128;

bool is_plain_text(std::string_view name) {
  return !name.empty() && name.size() <= kMaxNameBytes && printable(name) == name;
}

}  // namespace

void check_graph_name(std::string_view name) {
  const auto is_word = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
  };
  const auto is_allowed = [&](char c) { return is_word(c) || c == '-' || c == '.'; };
  if (!name.empty() && name.size() <= kMaxNameBytes && is_word(name.front()) &&
      std::ranges::all_of(name, is_allowed)) {
    return;
  }
  throw Error(ErrorCode::invalid_argument,
              fmt::format("{} cannot name a graph. Use 1 to {} ASCII letters, digits, '_', '-' and "
                          "'.', and do not start with '-' or '.'.",
                          quote(name), kMaxNameBytes));
}

void check_type_name(std::string_view name) {
  if (is_plain_text(name) && name.find(':') == std::string_view::npos) return;
  throw Error(
      ErrorCode::invalid_argument,
      fmt::format("{} cannot name a node type. Use 1 to {} bytes of printable text, without ':'.",
                  quote(name), kMaxNameBytes));
}

void check_relation_name(std::string_view name) {
  if (is_plain_text(name)) return;
  throw Error(ErrorCode::invalid_argument,
              fmt::format("{} cannot name a relation. Use 1 to {} bytes of printable text.",
                          quote(name), kMaxNameBytes));
}

void check_schema_size(std::size_t node_types, std::size_t relations) {
  if (relations == 0) {
    throw Error(ErrorCode::invalid_argument,
                "the graph has no relation. Give it one, even without edges.");
  }
  if (node_types <= kMaxNodeTypes && relations <= kMaxRelations) return;
  throw Error(
      ErrorCode::limit_exceeded,
      fmt::format("a graph may have {} node types and {} relations, and this one has {} and "
                  "{}. Join some, and tell them apart by an attribute.",
                  kMaxNodeTypes, kMaxRelations, node_types, relations));
}

void check_partition_label(std::string_view label) {
  constexpr std::size_t kMaxLength = 32;
  if (label.size() <= kMaxLength && printable(label) == label) return;
  throw Error(ErrorCode::invalid_argument,
              fmt::format("{} cannot label a partition. Use up to {} bytes of printable text.",
                          quote(label), kMaxLength));
}

void check_node_ids(IdView ids, std::string_view what, std::string_view graph,
                    std::uint64_t num_nodes, std::string_view type) {
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (static_cast<std::uint64_t>(ids[i]) < num_nodes) continue;
    throw Error(
        ErrorCode::node_out_of_range,
        fmt::format("{}[{}] is {}, but graph '{}' has {} nodes{}, numbered from 0. Pass ids "
                    "in that range; if the graph's ids were mapped, use to_index first.",
                    what, i, ids[i], graph, num_nodes,
                    type.empty() ? "" : " of the type " + quote(type)));
  }
}

void check_seed_count(std::uint64_t seeds, std::uint64_t max_seeds) {
  if (seeds <= max_seeds) return;
  throw Error(
      ErrorCode::limit_exceeded,
      fmt::format("the request names {} nodes or edges, and the daemon takes at most {}. "
                  "Split it into batches, or raise limits.seeds in the daemon's configuration.",
                  seeds, max_seeds));
}

void check_update_size(std::uint64_t bytes) {
  if (bytes <= kMaxUpdateBytes) return;
  throw Error(ErrorCode::limit_exceeded,
              fmt::format("the update has {} of edges, ids and rows, and one may have {}. Split it "
                          "into several, or give an attribute whole.",
                          byte_size(bytes), byte_size(kMaxUpdateBytes)));
}

void check_hop_count(std::uint64_t hops, std::uint64_t max_hops) {
  if (hops <= max_hops) return;
  throw Error(ErrorCode::limit_exceeded,
              fmt::format("the request has {} hops, and the daemon takes at most {}. Give fewer "
                          "fanouts, or raise limits.hops in the daemon's configuration.",
                          hops, max_hops));
}

void check_wire_version(std::uint32_t theirs, std::string_view other) {
  if (theirs == kVersion) return;
  throw Error(
      ErrorCode::bad_message,
      fmt::format("the {} is from {} release than the {}: it speaks wire version {}, and hopd {} "
                  "speaks {}. Install one release for both, and restart the daemon.",
                  other, theirs < kVersion ? "an older" : "a newer",
                  other == "daemon" ? "client" : "daemon", theirs, HOPD_VERSION, kVersion));
}

}  // namespace hopd::protocol
