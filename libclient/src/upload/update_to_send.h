#pragma once

#include "libclient/src/graph/graph_handle.h"
#include "libclient/src/upload/arrays_to_send.h"

namespace hopd::detail {

// An update in the form of update.fbs. It borrows the whole attributes.
struct UpdateToSend {
  flatbuffers::FlatBufferBuilder record;
  std::vector<ArrayToSend> tables;
};

// Checks all that does not depend on the graph's content, and writes the update for the schema of
// `graph`. Throws hopd::Error.
UpdateToSend update_to_send(const GraphHandle& graph, const Update& update, std::uint64_t id);

}  // namespace hopd::detail
