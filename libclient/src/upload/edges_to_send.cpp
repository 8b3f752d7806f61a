#include "libclient/src/upload/edges_to_send.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "libclient/protocol/array_names.h"
#include "libclient/protocol/limits.h"
#include "libclient/src/upload/repeated_edges.h"

namespace hopd::detail {
namespace {

constexpr std::size_t kPieceEdges = protocol::kMessageBytes / (2 * sizeof(std::uint32_t));

std::vector<std::uint32_t> narrow(IdView ids, const char* what, std::size_t begin,
                                  std::size_t count, std::optional<std::uint64_t> num_nodes) {
  const std::uint64_t limit = num_nodes.value_or(protocol::kMaxNodes);
  std::vector<std::uint32_t> piece(count);
  if (ids.element_bytes() == sizeof(std::uint32_t) && ids.stride() == 1) {
    std::memcpy(piece.data(), static_cast<const std::uint32_t*>(ids.data()) + begin,
                count * sizeof(std::uint32_t));
    const std::uint64_t end = ids.is_signed() ? std::min(limit, std::uint64_t{1} << 31) : limit;
    std::uint32_t largest = 0;
    for (const std::uint32_t id : piece) largest = std::max(largest, id);
    if (largest < end) return piece;
  }
  for (std::size_t i = 0; i < count; ++i) {
    const std::int64_t id = ids[begin + i];
    piece[i] = static_cast<std::uint32_t>(id);
    if (static_cast<std::uint64_t>(id) < limit) continue;
    const std::string remedy =
        num_nodes && id >= 0
            ? fmt::format("the graph is to have {} nodes, numbered from 0. Raise the node count.",
                          limit)
            : fmt::format("nodes are numbered from 0, below {}. Renumber them.",
                          protocol::kMaxNodes);
    throw Error(ErrorCode::node_out_of_range,
                fmt::format("{}[{}] is {}, but {}", what, begin + i, id, remedy));
  }
  return piece;
}

}  // namespace

EdgesToSend::EdgesToSend(const GraphToSend& graph, std::uint32_t relation, bool undirected,
                         std::span<const std::optional<std::uint64_t>> num_nodes,
                         std::function<void(std::size_t)> on_read)
    : edges_(graph.relations[relation]),
      relation_(relation),
      undirected_(undirected && edges_.source_type == edges_.target_type),
      times_are_dates_(graph.times_are_dates),
      values_(graph, edges_, undirected_),
      num_nodes_(num_nodes),
      on_read_(std::move(on_read)) {
  naming_the_owner(edges_.relation, [&] {
    if (edges_.sources.size() == edges_.targets.size()) return;
    throw Error(ErrorCode::invalid_argument,
                fmt::format("there are {} sources but {} targets. Give one of each for every edge.",
                            edges_.sources.size(), edges_.targets.size()));
  });
}

std::unique_ptr<wire::RelationT> EdgesToSend::describe() const {
  auto relation = std::make_unique<wire::RelationT>();
  relation->name = edges_.middle_name;
  relation->source_type = edges_.source_type;
  relation->target_type = edges_.target_type;
  relation->num_edges = edges_.sources.size();
  values_.describe(*relation);
  relation->times_are_dates = times_are_dates_ && !relation->time_attr.empty();
  return relation;
}

void EdgesToSend::find_repeats() try {
  repeats_ = repeated_edges(undirected_, [&](auto visit) {
    for_each_piece(Fields::ends, [&](const wire::LoadEdgesT& piece) {
      for (std::size_t i = 0; i < piece.targets.size(); ++i)
        visit(piece.sources[i], piece.targets[i]);
    });
  });
} catch (const std::out_of_range&) {
  throw Error(
      ErrorCode::invalid_argument,
      "the edges changed while they were being loaded. Leave them alone until the load returns.");
}

wire::LoadEdgesT EdgesToSend::piece_at(Fields fields, std::size_t begin, std::size_t count) const {
  wire::LoadEdgesT piece;
  piece.relation = relation_;
  naming_the_owner(edges_.relation, [&] {
    if (fields != Fields::targets) {
      piece.sources =
          narrow(edges_.sources, "sources", begin, count, num_nodes_[edges_.source_type]);
    }
    piece.targets = narrow(edges_.targets, "targets", begin, count, num_nodes_[edges_.target_type]);
    for (std::size_t i = 0; i < count && !repeats_.empty(); ++i) {
      if (repeats_[begin + i]) piece.targets[i] = protocol::kLeftOut;
    }
    if (fields == Fields::all) values_.add_to(piece, begin);
  });
  return piece;
}

void EdgesToSend::for_each_piece(Fields fields,
                                 const std::function<void(wire::LoadEdgesT)>& use) const {
  const std::size_t most = values_.empty() ? kPieceEdges : kPieceEdges / 4;
  const std::size_t total = edges_.targets.size();
  for (std::size_t begin = 0; begin < total; begin += most) {
    const std::size_t count = std::min(most, total - begin);
    use(piece_at(fields, begin, count));
    on_read_(count);
  }
}

}  // namespace hopd::detail
