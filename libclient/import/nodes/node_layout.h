// Where a text table about nodes has its header and its data.
#pragma once

#include "libclient/import/graph/node_finder.h"
#include "libclient/import/nodes/node_columns.h"
#include "libclient/import/text/row_reader.h"

namespace hopd::import {

struct NodeLayout {
  char separator = kBlanks;
  std::size_t titles = 0;     // Among the top rows. A header may follow them.
  std::size_t first_row = 0;  // Of data.
  std::size_t margin = 0;     // Empty columns on the left.
  std::size_t width = 0;
  Cells names;                     // None without a header.
  bool header_may_be_row = false;  // Nothing shows that it is not a node's.
};

// What no column is called: a number, a vector, a truth value, a date or a missing value.
bool is_value(const std::string& cell);

// The edges' nodes show where the data are. Throws Fault.
NodeLayout detect_node_layout(const TopRows& top, const NodeFinder& nodes, AttributeKind kind,
                              const ColumnChoice& choice);

}  // namespace hopd::import
