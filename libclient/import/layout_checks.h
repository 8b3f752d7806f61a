#pragma once

#include "libclient/import/graph_file.h"
#include "libclient/import/table_layout.h"

namespace hopd::import {

// Only a whole edge list shows whether its first rows could have been read another way. Throws
// Fault if they could.
void check_layout(const TableLayout& layout, const GraphFile& graph, const ReadOptions& options);

}  // namespace hopd::import
