#include "libclient/src/together/share_to_send.h"

#include <fmt/format.h>

#include <algorithm>

#include "libclient/protocol/array_names.h"
#include "libclient/protocol/attributes.h"
#include "libclient/protocol/checks.h"
#include "libclient/protocol/content_hash.h"
#include "libclient/protocol/limits.h"
#include "libclient/protocol/text.h"

namespace hopd::detail {
namespace {

using Fields = EdgesToSend::Fields;
using protocol::quote;

void require(bool holds, const std::string& fault) {
  if (!holds) throw Error(ErrorCode::invalid_argument, fault);
}

GraphToSend graph_of(const Share& share, bool undirected) {
  const auto* const plain = std::get_if<EdgeList>(&share.graph);
  GraphToSend graph = plain != nullptr
                          ? graph_to_send(*plain)
                          : graph_to_send(std::get<TypedEdgeList>(share.graph), undirected);
  graph.is_share = true;
  return graph;
}

wire::LoadShareT piece_of(wire::LoadEdgesT edges) {
  wire::LoadShareT piece;
  piece.edges = std::make_unique<wire::LoadEdgesT>(std::move(edges));
  return piece;
}

wire::LoadShareT piece_of(std::uint32_t array, std::span<const std::uint8_t> bytes) {
  wire::LoadShareT piece;
  piece.array = std::make_unique<wire::LoadArrayT>(
      wire::LoadArrayT{.array = array, .bytes = {bytes.begin(), bytes.end()}});
  return piece;
}

}  // namespace

ShareToSend::ShareToSend(const Share& share, const LoadOptions& options)
    : options_(options), graph_(graph_of(share, options.undirected)) {
  require(!options.coalesce,
          "no share shows which edges are repeats. Leave out `coalesce`."_marked);
  require(!options.temporary, "a temporary graph stays whole on one daemon. Store it instead.");
  check_roles(graph_);
  std::vector<std::uint64_t> most_nodes;
  for (const NodeSet& nodes : graph_.node_types) {
    require(nodes.ids.empty() && nodes.unused_ids.empty(),
            "a share can have no id map and no holes. Number the nodes from 0 first.");
    stated_nodes_.push_back(nodes.num_nodes ? stated_nodes(nodes) : std::nullopt);
    most_nodes.push_back(stated_nodes_.back().value_or(protocol::kMaxNodes));
  }
  for (std::uint32_t i = 0; i < graph_.relations.size(); ++i) {
    relations_.emplace_back(graph_, i, options.undirected, stated_nodes_,
                            [this](std::size_t /*edges*/) { show_life(); });
    require(!relations_[i].describe()->times_of_nodes,
            "a share lacks the times of other shares' nodes. Give each edge its source's time "
            "instead.");
  }
  arrays_ = arrays_to_send(graph_, most_nodes, options.store);
  for (const RowNodes& each : share.row_nodes) match_rows(each);
}

void ShareToSend::match_rows(const RowNodes& given) {
  const auto array = std::ranges::find_if(arrays_, [&](const ArrayToSend& each) {
    return each.spec.domain == wire::Domain::node && each.spec.name == given.attribute &&
           graph_.node_types[each.spec.owner].type == given.type;
  });
  const std::string name = quote(given.attribute);
  require(array != arrays_.end(),
          fmt::format("there are nodes for attribute {}, but no rows. Give both.", name));
  const wire::ArraySpecT& spec = array->spec;
  require(spec.shape[0] == given.nodes.size(),
          fmt::format("attribute {} has {} rows for {} nodes. Give one for each.", name,
                      spec.shape[0], given.nodes.size()));
  require(protocol::stored_row_bytes(spec.name, spec.dtype, spec.shape, spec.stored_as) <=
              protocol::kMessageBytes,
          fmt::format(
              "attribute {} has rows of over 4 MiB. Give them in node order, without their nodes.",
              name));
  protocol::check_node_ids(given.nodes, "nodes", "being loaded",
                           stated_nodes_[spec.owner].value_or(protocol::kMaxNodes), given.type);
  row_nodes_[array - arrays_.begin()] = given.nodes;
}

wire::ShareReportT ShareToSend::describe(const std::string& name) {
  wire::ShareReportT report;
  wire::BeginLoadT& share = *(report.share = std::make_unique<wire::BeginLoadT>());
  share.name = name;
  share.undirected = options_.undirected;
  for (const NodeSet& nodes : graph_.node_types) {
    protocol::append(share.node_types, {.name = nodes.type});
    report.stated_nodes.push_back(nodes.num_nodes.value_or(-1));
  }
  const auto cover = [&](std::size_t type, const auto& ids) {
    std::uint64_t& count = share.node_types[type]->num_nodes;
    for (std::size_t i = 0; i < ids.size(); ++i)
      count = std::max(count, static_cast<std::uint64_t>(ids[i]) + 1);
  };
  protocol::ContentHash hash;
  for (const EdgesToSend& edges : relations_) {
    const wire::RelationT& relation = *share.relations.emplace_back(edges.describe());
    edges.for_each_piece(Fields::all, [&](const wire::LoadEdgesT& piece) {
      hash.add_edges(piece.sources, piece.targets);
      hash.add_edge_values(piece.weights, piece.times, piece.reverse_times);
      cover(relation.source_type, piece.sources);
      cover(relation.target_type, piece.targets);
    });
  }
  for (std::size_t type = 0; type < graph_.node_types.size(); ++type) {
    for (const SplitView& split : graph_.node_types[type].splits) cover(type, split.nodes);
  }
  for (std::uint32_t i = 0; i < arrays_.size(); ++i) {
    for_each_piece(i, [&](const wire::LoadShareT& piece) {
      hash.add_array_bytes(piece.array->bytes);
      hash.add_edges(piece.nodes, {});
      if (!piece.nodes.empty()) cover(arrays_[i].spec.owner, piece.nodes);
    });
    protocol::append(share.arrays, arrays_[i].spec);
    report.has_nodes.push_back(row_nodes_.contains(i) ? 1 : 0);
  }
  const protocol::Content content = hash.finish(share);
  share.content.resize(sizeof content);
  std::memcpy(share.content.data(), content.data(), sizeof content);
  return report;
}

void ShareToSend::send_for_counting(const Send& send) const {
  for (const EdgesToSend& edges : relations_) {
    edges.for_each_piece(edges.is_undirected() ? Fields::ends : Fields::targets,
                         [&](wire::LoadEdgesT piece) { send(piece_of(std::move(piece))); });
  }
}

void ShareToSend::send_edges_and_arrays(const Send& send) {
  for (const EdgesToSend& edges : relations_)
    edges.for_each_piece(Fields::all,
                         [&](wire::LoadEdgesT piece) { send(piece_of(std::move(piece))); });
  for (std::uint32_t i = 0; i < arrays_.size(); ++i) for_each_piece(i, send);
}

std::vector<std::uint32_t> ShareToSend::nodes_of(std::size_t array, std::size_t first,
                                                 std::size_t count) const {
  const IdView all = row_nodes_.at(array);
  std::vector<std::uint32_t> nodes(count);
  for (std::size_t i = 0; i < count; ++i) nodes[i] = static_cast<std::uint32_t>(all[first + i]);
  return nodes;
}

// Rows that come with their nodes are never cut.
void ShareToSend::for_each_piece(std::uint32_t array, const Send& use) {
  ArrayToSend& whole = arrays_[array];
  wire::ArraySpecT& spec = whole.spec;
  if (!row_nodes_.contains(array)) {
    return whole.for_each_piece([&](std::span<const std::uint8_t> bytes, std::size_t /*given*/) {
      use(piece_of(array, bytes));
      show_life();
    });
  }
  const std::uint64_t row_bytes = protocol::checked_row_bytes(spec.name, spec.dtype, spec.shape);
  const std::uint64_t stored =
      protocol::stored_row_bytes(spec.name, spec.dtype, spec.shape, spec.stored_as);
  const std::uint64_t most =
      std::max<std::uint64_t>(protocol::kMessageBytes / (stored + sizeof(std::uint32_t)), 1);
  std::size_t first = 0;
  for (std::span rest : whole.parts) {
    while (!rest.empty()) {
      const std::size_t count = std::min(most, rest.size() / row_bytes);
      ArrayToSend some{spec, {rest.first(count * row_bytes)}};
      some.for_each_piece([&](std::span<const std::uint8_t> bytes, std::size_t /*given*/) {
        wire::LoadShareT piece = piece_of(array, bytes);
        piece.nodes = nodes_of(array, first, count);
        use(std::move(piece));
      });
      spec.largest_error = std::max(spec.largest_error, some.spec.largest_error);
      first += count;
      rest = rest.subspan(count * row_bytes);
      show_life();
    }
  }
}

// No trainer knows how far the others are, but the caller may want to abort.
void ShareToSend::show_life() const {
  if (options_.progress) options_.progress(0);
}

}  // namespace hopd::detail
