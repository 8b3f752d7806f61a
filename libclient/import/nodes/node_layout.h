// Where a text table about nodes has its header and its data.
#pragma once

#include "libclient/import/graph/node_finder.h"
#include "libclient/import/nodes/node_columns.h"
#include "libclient/import/text/row_reader.h"

namespace hopd::import {

struct NodeLayout {
  char separator = kBlanks;
  std::size_t titles = 0;     // How many title rows precede the header or the data.
  std::size_t first_row = 0;  // The index of the first data row.
  std::size_t margin = 0;     // Empty columns on the left.
  std::size_t width = 0;
  Cells names;                     // None without a header.
  bool header_may_be_row = false;  // The supposed header could also be a node's row.
};

// Whether `cell` is data, and so no column name: a number, vector, truth value, date or "NA".
bool is_value(const std::string& cell);

// Uses `nodes`, those that the edges name, to tell data rows from headers. Throws Fault.
NodeLayout detect_node_layout(const TopRows& top, const NodeFinder& nodes,
                              const ColumnChoice& choice);

}  // namespace hopd::import
