#pragma once

#include <hopd/options.h>

#include "libclient/protocol/message.h"
#include "libclient/src/upload/graph_to_send.h"

namespace hopd::detail {

struct ArrayToSend {
  wire::ArraySpecT spec;
  std::span<const std::uint8_t> bytes;
  std::shared_ptr<const void> owner;  // Null if `bytes` is borrowed from the caller.
};

// The node count that the caller gave: by number, by ids, or by a node attribute's rows.
std::optional<std::uint64_t> stated_nodes(const NodeSet& nodes);

// Lists the id map, holes, attributes and splits in a canonical order. Throws hopd::Error.
std::vector<ArrayToSend> arrays_to_send(const GraphToSend& graph,
                                        std::span<const std::uint64_t> num_nodes);

}  // namespace hopd::detail
