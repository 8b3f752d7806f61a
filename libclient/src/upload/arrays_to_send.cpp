#include "libclient/src/upload/arrays_to_send.h"

#include <fmt/format.h>

#include <algorithm>

#include "libclient/protocol/array_names.h"
#include "libclient/protocol/attributes.h"
#include "libclient/protocol/elements.h"
#include "libclient/protocol/limits.h"
#include "libclient/protocol/text.h"
#include "libclient/src/upload/narrow_rows.h"

namespace hopd::detail {
namespace {

template <class T>
ArrayToSend node_list(std::string_view name, const char* dtype, std::vector<T> values) {
  const auto kept = std::make_shared<const std::vector<T>>(std::move(values));
  ArrayToSend array{
      .parts = {{reinterpret_cast<const std::uint8_t*>(kept->data()), kept->size() * sizeof(T)}},
      .owner = kept};
  array.spec.name = name;
  array.spec.dtype = dtype;
  array.spec.shape = {kept->size()};
  return array;
}

// A hole's id is never looked up. An exported graph's erased nodes all have the empty one.
void check_distinct(std::span<const std::string> ids, IdView holes) {
  std::vector<std::string_view> sorted;
  for (std::size_t node = 0, hole = 0; node < ids.size(); ++node) {
    const bool is_hole = hole < holes.size() && std::cmp_equal(holes[hole], node);
    is_hole ? void(++hole) : sorted.push_back(ids[node]);
  }
  std::ranges::sort(sorted);
  const auto repeat = std::ranges::adjacent_find(sorted);
  if (repeat == sorted.end()) return;
  throw Error(
      ErrorCode::invalid_argument,
      fmt::format("two nodes have the id {}. Give each its own.", protocol::quote(*repeat)));
}

std::vector<ArrayToSend> id_arrays(std::span<const std::string> ids, IdView holes) {
  if (ids.empty()) return {};
  check_distinct(ids, holes);
  std::vector<std::uint64_t> offsets{0};
  std::vector<char> text;
  for (const std::string& id : ids) {
    text.insert(text.end(), id.begin(), id.end());
    offsets.push_back(text.size());
  }
  return {node_list(protocol::kIdOffsets, "uint64", std::move(offsets)),
          node_list(protocol::kIdText, "uint8", std::move(text))};
}

ArrayToSend split_array(const SplitView& given, std::uint64_t num_nodes) {
  protocol::check_array_name(given.name);
  for (std::size_t i = 0; i < given.nodes.size(); ++i) {
    if (static_cast<std::uint64_t>(given.nodes[i]) < num_nodes) continue;
    throw Error(ErrorCode::node_out_of_range,
                fmt::format("split {} names node {}, but the graph has {}, numbered from 0. Give "
                            "ids in that range.",
                            protocol::quote(given.name), given.nodes[i], num_nodes));
  }
  return node_list(std::string(protocol::kSplitPrefix) + given.name, "int64",
                   protocol::copy_ids(given.nodes));
}

ArrayToSend unused_id_array(IdView given, std::uint64_t num_nodes) {
  std::vector<std::uint32_t> ids(given.size());
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (static_cast<std::uint64_t>(given[i]) >= num_nodes || (i > 0 && given[i] <= given[i - 1])) {
      throw Error(ErrorCode::invalid_argument,
                  fmt::format("unused_ids[{}] is {}. Give distinct numbers from 0 and below {}, in "
                              "ascending order.",
                              i, given[i], num_nodes));
    }
    ids[i] = static_cast<std::uint32_t>(given[i]);
  }
  return node_list(protocol::kUnusedIds, "uint32", std::move(ids));
}

void store_as(std::vector<ArrayToSend>& arrays, const std::string& name, DType narrow,
              const GraphToSend& graph) {
  protocol::check_array_name(name);
  if (name == graph.weight_attr || name == graph.time_attr) {
    throw Error(ErrorCode::invalid_argument,
                fmt::format("{} decides which edges are drawn, so it is kept exactly. Leave it out "
                            "of `store`."_marked,
                            protocol::quote(name)));
  }
  bool is_found = false;
  for (ArrayToSend& array : arrays) {
    wire::ArraySpecT& spec = array.spec;
    if (spec.name != name) continue;
    is_found = true;
    if (spec.dtype != name_of(narrow)) spec.stored_as = name_of(narrow);
    protocol::stored_row_bytes(name, spec.dtype, spec.shape, spec.stored_as);
  }
  if (is_found) return;
  throw Error(ErrorCode::invalid_argument,
              fmt::format("`store` names {}, but the graph has no such attribute. Features are "
                          "called 'x'."_marked,
                          protocol::quote(name)));
}

}  // namespace

void ArrayToSend::for_each_piece(
    const std::function<void(std::span<const std::uint8_t>, std::size_t)>& use) {
  const auto split = [&](std::span<const std::uint8_t> all, std::size_t given) {
    for (std::size_t done = 0; done < all.size(); done += protocol::kMessageBytes) {
      const std::span piece =
          all.subspan(done, std::min(protocol::kMessageBytes, all.size() - done));
      use(piece, static_cast<std::size_t>(__uint128_t{given} * piece.size() / all.size()));
    }
  };
  if (spec.stored_as.empty()) {
    for (const std::span part : parts) split(part, part.size());
    return;
  }
  RowNarrower narrower(spec);
  const std::size_t step =
      narrower.given_row_bytes() *
      std::max<std::size_t>(
          protocol::kMessageBytes / std::max<std::size_t>(narrower.stored_row_bytes(), 1), 1);
  for (const std::span part : parts) {
    for (std::size_t done = 0; done < part.size(); done += step) {
      const std::span rows = part.subspan(done, std::min(step, part.size() - done));
      split(narrower.narrow(rows), rows.size());
    }
  }
  spec.largest_error = narrower.largest_error();
}

ArrayToSend attribute_array(const AttributeView& given, wire::Domain domain, std::uint64_t rows) {
  ArrayToSend array;
  wire::ArraySpecT& spec = array.spec;
  spec.name = given.info.name;
  spec.domain = domain;
  spec.dtype = name_of(given.info.dtype);
  spec.shape.assign(given.info.shape.begin(), given.info.shape.end());
  protocol::check_array_name(spec.name);
  const std::uint64_t row_bytes = protocol::checked_row_bytes(spec.name, spec.dtype, spec.shape);
  const bool of_edges = domain == wire::Domain::edge;
  protocol::check_row_count(spec.name, of_edges, spec.shape[0], rows);
  const std::vector<AttributePart> whole{{given.data, static_cast<std::int64_t>(rows)}};
  std::uint64_t in_parts = 0;
  for (const AttributePart part : given.parts.empty() ? whole : given.parts) {
    const std::uint64_t count = std::min(static_cast<std::uint64_t>(part.rows), rows + 1);
    if (part.data == nullptr && count * row_bytes > 0) {
      throw Error(ErrorCode::invalid_argument,
                  fmt::format("attribute {} has no data. Point to its values.",
                              protocol::quote(spec.name)));
    }
    array.parts.emplace_back(static_cast<const std::uint8_t*>(part.data), count * row_bytes);
    in_parts += count;
  }
  protocol::check_row_count(spec.name, of_edges, in_parts, rows);
  return array;
}

std::optional<std::uint64_t> stated_nodes(const NodeSet& nodes) {
  if (nodes.num_nodes && static_cast<std::uint64_t>(*nodes.num_nodes) > protocol::kMaxNodes) {
    throw Error(ErrorCode::limit_exceeded,
                fmt::format("num_nodes is {}. Give a count from 0 to {}.", *nodes.num_nodes,
                            protocol::kMaxNodes));
  }
  if (nodes.ids.empty() && !nodes.num_nodes && !nodes.attrs.empty()) {
    const std::vector<std::int64_t>& shape = nodes.attrs.front().info.shape;
    if (!shape.empty()) return std::min<std::uint64_t>(shape[0], protocol::kMaxNodes);
  }
  if (nodes.ids.empty()) return nodes.num_nodes;
  if (nodes.num_nodes && *nodes.num_nodes != std::ssize(nodes.ids)) {
    throw Error(ErrorCode::invalid_argument,
                fmt::format("num_nodes is {}, but there are {} ids. Give one id for each node.",
                            *nodes.num_nodes, nodes.ids.size()));
  }
  return nodes.ids.size();
}

std::vector<ArrayToSend> arrays_to_send(const GraphToSend& graph,
                                        std::span<const std::uint64_t> num_nodes,
                                        const std::map<std::string, DType>& store) {
  std::vector<ArrayToSend> arrays;
  const auto add = [&](ArrayToSend array, std::uint32_t owner) {
    arrays.emplace_back(std::move(array)).spec.owner = owner;
  };
  for (std::uint32_t i = 0; i < graph.node_types.size(); ++i) {
    const NodeSet& nodes = graph.node_types[i];
    naming_the_owner(nodes.type, [&] {
      for (ArrayToSend& each : id_arrays(nodes.ids, nodes.unused_ids)) add(std::move(each), i);
      for (const AttributeView& each : nodes.attrs) {
        const bool has_own_count = graph.is_share && !each.info.shape.empty();
        add(attribute_array(each, wire::Domain::node,
                            has_own_count ? each.info.shape[0] : num_nodes[i]),
            i);
      }
      for (const SplitView& each : nodes.splits) add(split_array(each, num_nodes[i]), i);
      if (!nodes.unused_ids.empty()) add(unused_id_array(nodes.unused_ids, num_nodes[i]), i);
    });
  }
  for (std::uint32_t i = 0; i < graph.relations.size(); ++i) {
    const EdgeSet& edges = graph.relations[i];
    naming_the_owner(edges.relation, [&] {
      for (const AttributeView& each : edges.attrs)
        add(attribute_array(each, wire::Domain::edge, edges.sources.size()), i);
    });
  }
  if (arrays.size() > protocol::kMaxArrays) {
    throw Error(
        ErrorCode::limit_exceeded,
        fmt::format(
            "a graph may have {} attributes and splits, an id map counting as two. Join some.",
            protocol::kMaxArrays));
  }
  for (const auto& [name, narrow] : store) store_as(arrays, name, narrow, graph);

  const auto key = [](const ArrayToSend& array) {
    return std::tie(array.spec.domain, array.spec.owner, array.spec.name);
  };
  std::ranges::sort(arrays, {}, key);
  const auto repeat = std::ranges::adjacent_find(arrays, {}, key);
  if (repeat == arrays.end()) return arrays;
  throw Error(ErrorCode::invalid_argument,
              fmt::format("{} is given twice. Give each array its own name.",
                          protocol::quote(repeat->spec.name)));
}

}  // namespace hopd::detail
