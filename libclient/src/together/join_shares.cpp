#include "libclient/src/together/join_shares.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "libclient/protocol/attributes.h"
#include "libclient/protocol/content_hash.h"
#include "libclient/protocol/text.h"

namespace hopd::detail {
namespace {

using protocol::quote;

bool is_split(const wire::ArraySpecT& array) {
  return array.name.starts_with(protocol::kSplitPrefix);
}

std::string name_of(const wire::BeginLoadT& share, const wire::ArraySpecT& array) {
  const bool of_edges = array.domain == wire::Domain::edge;
  const std::string& owner =
      of_edges ? share.relations[array.owner]->name : share.node_types[array.owner]->name;
  const std::string name =
      is_split(array)
          ? "split " + quote(array.name.substr(protocol::kSplitPrefix.size()))
          : fmt::format("{} attribute {}", of_edges ? "edge" : "node", quote(array.name));
  return owner.empty() ? name : fmt::format("{} of {}", name, quote(owner));
}

// All that the shares must have in common, in words.
std::vector<std::string> schema_of(const wire::ShareReportT& report) {
  const wire::BeginLoadT& share = *report.share;
  std::vector<std::string> lines{"the name " + quote(share.name),
                                 fmt::format("a cluster of size {}", report.ranks),
                                 share.undirected ? "undirected edges" : "directed edges"};
  for (const auto& type : share.node_types)
    lines.push_back(type->name.empty() ? "nodes without types"
                                       : "the node type " + quote(type->name));
  for (const auto& each : share.relations) {
    lines.push_back(fmt::format("the relation '{}:{}:{}'",
                                share.node_types[each->source_type]->name, each->name,
                                share.node_types[each->target_type]->name));
    lines.push_back(each->weight_attr.empty() ? "no weights"
                                              : "weights from " + quote(each->weight_attr));
    lines.push_back(each->time_attr.empty()
                        ? "no times"
                        : fmt::format("{} from {}", each->times_are_dates ? "dates" : "times",
                                      quote(each->time_attr)));
  }
  for (std::size_t i = 0; i < share.arrays.size(); ++i) {
    const wire::ArraySpecT& array = *share.arrays[i];
    lines.push_back(name_of(share, array));
    if (is_split(array)) continue;
    lines.back() += fmt::format(" with rows of {} [{}]{}{}", array.dtype,
                                fmt::join(std::span(array.shape).subspan(1), ", "),
                                array.stored_as.empty() ? "" : ", stored as " + array.stored_as,
                                report.has_nodes[i] != 0 ? ", given with their nodes" : "");
  }
  lines.emplace_back("nothing more");
  return lines;
}

void check_same_schema(std::span<const wire::ShareReportT> reports) {
  const std::vector<std::string> first = schema_of(reports.front());
  for (std::size_t rank = 1; rank < reports.size(); ++rank) {
    const std::vector<std::string> own = schema_of(reports[rank]);
    const auto [wanted, found] = std::ranges::mismatch(first, own);
    if (wanted == first.end()) continue;
    throw Error(ErrorCode::invalid_argument,
                fmt::format("trainer {} has {}, where trainer 0 has {}. Give every share the same "
                            "types and attributes in the same order, if need be with no rows.",
                            rank, *found, *wanted));
  }
}

// As in a load: the count that was stated, or else the attributes' rows, or else what the ids need.
std::uint64_t count_nodes(std::span<const wire::ShareReportT> reports,
                          const wire::BeginLoadT& whole, std::uint32_t type) {
  std::optional<std::uint64_t> count;
  std::string why;
  const auto state = [&](std::uint64_t stated, const std::string& source) {
    if (count.value_or(stated) != stated) {
      throw Error(ErrorCode::invalid_argument,
                  fmt::format("{}, but {}. Give one count, and each node's row in one share.", why,
                              source));
    }
    count = stated;
    why = source;
  };
  for (std::size_t rank = 0; rank < reports.size(); ++rank) {
    if (const std::int64_t stated = reports[rank].stated_nodes[type]; stated >= 0)
      state(stated, fmt::format("trainer {} counts {} nodes", rank, stated));
  }
  for (const auto& array : whole.arrays) {
    if (array->domain != wire::Domain::node || array->owner != type || is_split(*array)) continue;
    state(array->shape[0],
          fmt::format("the shares have {} rows of {}", array->shape[0], name_of(whole, *array)));
  }
  std::uint64_t needed = 0;
  for (std::size_t rank = 0; rank < reports.size(); ++rank) {
    needed = std::max(needed, reports[rank].share->node_types[type]->num_nodes);
    if (needed <= count.value_or(needed)) continue;
    throw Error(ErrorCode::node_out_of_range,
                fmt::format("trainer {} names node {}, but {}. Number the nodes from 0, and give "
                            "each its row in one share.",
                            rank, needed - 1, why));
  }
  return count.value_or(needed);
}

}  // namespace

wire::BeginLoadT join_shares(std::span<const wire::ShareReportT> reports) {
  check_same_schema(reports);
  wire::BeginLoadT whole(*reports.front().share);
  for (const wire::ShareReportT& report : reports.subspan(1)) {
    for (std::size_t i = 0; i < whole.relations.size(); ++i)
      whole.relations[i]->num_edges += report.share->relations[i]->num_edges;
    for (std::size_t i = 0; i < whole.arrays.size(); ++i) {
      const wire::ArraySpecT& own = *report.share->arrays[i];
      whole.arrays[i]->shape[0] += own.shape[0];
      whole.arrays[i]->largest_error = std::max(whole.arrays[i]->largest_error, own.largest_error);
    }
  }
  for (std::uint32_t type = 0; type < whole.node_types.size(); ++type)
    whole.node_types[type]->num_nodes = count_nodes(reports, whole, type);
  protocol::ContentHash hash;
  for (const wire::ShareReportT& report : reports) hash.add_array_bytes(report.share->content);
  const protocol::Content content = hash.finish(whole);
  std::memcpy(whole.content.data(), content.data(), sizeof content);
  return whole;
}

}  // namespace hopd::detail
