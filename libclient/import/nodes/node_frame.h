// Node tables in frames. They follow the rules for files, and throw Fault.
#pragma once

#include "libclient/import/frames/frame.h"
#include "libclient/import/nodes/attribute_table.h"

namespace hopd::import {

// A single column keeps its type and shape, except that features are always float32.
AttributeTable read_attribute_frame(const Frame& given, const ColumnChoice& choice,
                                    const ReadOptions& options, NodeNumbering& numbering);

// The nodes of a split: a column of ids, or all ids with a truth value for each. Throws hopd::Error
// for an id that is no node's.
std::vector<std::uint32_t> read_members(const Frame& given, const NodeFile& nodes);

}  // namespace hopd::import
