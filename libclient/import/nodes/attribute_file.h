// Reads a node attribute from a frame, a .npy array, a sparse matrix or a table, compressed or not.
// Failures throw hopd::Error, naming the file, the line and the remedy.
#pragma once

#include "libclient/import/frames/frame.h"
#include "libclient/import/nodes/attribute_table.h"

namespace hopd::import {

// An array has a row for each node, in order. A table joins by id, may be in part files, and adds
// its nodes to `numbering`.
AttributeTable read_attribute_file(const Source& source, const ColumnChoice& choice,
                                   const ReadOptions& options, NodeNumbering& numbering);

// Puts the rows in node order. Holes get zeros, except that a missing label is -1 or NaN.
AttributeFile by_node(AttributeTable table, const std::string& name, const NodeNumbering& finished,
                      Remarks& remarks);

}  // namespace hopd::import
