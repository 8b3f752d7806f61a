// Reads a node attribute from a frame, a .npy array, a sparse matrix or a table, packed or not. All
// of it throws hopd::Error, naming the file, the line and the remedy.
#pragma once

#include "libclient/import/frames/frame.h"
#include "libclient/import/nodes/attribute_table.h"

namespace hopd::import {

// An array has a row for each node, in order. A table joins by id, may be in part files, and adds
// its nodes to `numbering`.
AttributeTable read_attribute_file(const Source& source, AttributeKind kind,
                                   const ColumnChoice& choice, const ReadOptions& options,
                                   NodeNumbering& numbering);

// Gives it a row for each node. A hole's is zeros, and a missing label is -1 or NaN.
AttributeFile by_node(AttributeTable table, const std::string& name, const NodeNumbering& finished,
                      Remarks& remarks);

// For the `columns` of labels or times. In another table only a name counts, and only by default.
void keep_from_features(ColumnChoice& features, const std::vector<std::string>& columns,
                        bool is_same_table);

}  // namespace hopd::import
