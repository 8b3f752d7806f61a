// Reads a node attribute from a .npy array, a sparse matrix or a table, packed or not.
#pragma once

#include "libclient/import/graph_file.h"
#include "libclient/import/read_options.h"

namespace hopd::import {

enum class AttributeKind : std::uint8_t { features, labels, times };

// Adds it to `nodes`, and its note to `graph`. Features are named "x", labels "y" and times "time".
// An array has a row for each node, in order. A table joins by the ids in its first column; its
// features are the columns of numbers after it, and its labels or times the last column. Throws
// hopd::Error, naming the file, the line and the remedy.
void read_attribute_file(const std::string& path, AttributeKind kind, const ReadOptions& options,
                         GraphFile& graph, NodeFile& nodes);

}  // namespace hopd::import
