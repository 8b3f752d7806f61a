// Reads a node attribute from a .npy array, a sparse matrix or a table, packed or not.
#pragma once

#include "libclient/import/graph_file.h"
#include "libclient/import/node_columns.h"
#include "libclient/import/read_options.h"

namespace hopd::import {

// Adds it to `nodes`, and its note to `graph`. Features are named "x", labels "y" and times "time".
// An array has a row for each node, in order, and a table joins by id. Returns the columns of a
// table's values. Throws hopd::Error, naming the file, the line and the remedy.
std::vector<std::string> read_attribute_file(const std::string& path, AttributeKind kind,
                                             const ColumnChoice& choice, const ReadOptions& options,
                                             GraphFile& graph, NodeFile& nodes);

// For the `columns` of labels or times. In another table only a name counts, and only by default.
void keep_from_features(ColumnChoice& features, const std::vector<std::string>& columns,
                        bool is_same_table);

}  // namespace hopd::import
