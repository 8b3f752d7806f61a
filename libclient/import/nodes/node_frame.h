// Node tables in frames. They follow the rules for files, and throw Fault.
#pragma once

#include "libclient/import/frames/frame.h"
#include "libclient/import/nodes/attribute_table.h"

namespace hopd::import {

// A single column keeps its type and shape, except that features are always float32.
AttributeTable read_attribute_frame(const Frame& given, const ColumnChoice& choice,
                                    const ReadOptions& options, NodeNumbering& numbering);

// Visits the ids of a split: a column of ids, or all ids with a truth value for each.
void for_each_member(const Frame& given, const std::function<void(const std::string&)>& visit);

}  // namespace hopd::import
