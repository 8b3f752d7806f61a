// Builds the request for a sample as blocks, and decodes its answer.
#pragma once

#include <hopd/batch.h>

#include <functional>

#include "libclient/src/transport/call.h"

namespace hopd::detail {

wire::BlocksT blocks_request(const GraphInfo& graph, const BlockOptions& options, std::size_t hops);

// Returns the array of `words` int64 values at `offset` in the answer's chunk.
using ArrayAt = std::function<Array(std::uint64_t offset, std::uint64_t words)>;

// Fills in each type's and relation's arrays, and returns Batch::memory.
Tensor read_blocks(const wire::SampledBlocksT& answer, const Call& call, const ArrayAt& array_at,
                   std::vector<SampledNodes>& nodes, std::vector<SampledEdges>& edges);

}  // namespace hopd::detail
