#pragma once

#include <hopd/options.h>

#include "libclient/protocol/message.h"
#include "libclient/src/upload/graph_to_send.h"

namespace hopd::detail {

struct ArrayToSend {
  wire::ArraySpecT spec;
  std::vector<std::span<const std::uint8_t>> parts;  // Each has whole rows.
  std::shared_ptr<const void> owner;  // Null if the parts are borrowed from the caller.

  // Calls use(piece, share) for the bytes to send, where `share` is how many given bytes the piece
  // stands for. Rows are narrowed on the way if `spec` says so, which sets its `largest_error`.
  void for_each_piece(const std::function<void(std::span<const std::uint8_t>, std::size_t)>& use);
};

// Borrows an attribute, which must have `rows` rows. Throws hopd::Error.
ArrayToSend attribute_array(const AttributeView& given, wire::Domain domain, std::uint64_t rows);

// The node count that the caller gave: by number, by ids, or by a node attribute's rows.
std::optional<std::uint64_t> stated_nodes(const NodeSet& nodes);

// Lists the id map, holes, attributes and splits in a canonical order. Throws hopd::Error.
std::vector<ArrayToSend> arrays_to_send(const GraphToSend& graph,
                                        std::span<const std::uint64_t> num_nodes,
                                        const std::map<std::string, DType>& store);

}  // namespace hopd::detail
