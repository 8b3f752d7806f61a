#pragma once

#include "libclient/import/formats/table_layout.h"
#include "libclient/import/graph/graph_file.h"

namespace hopd::import {

// Only a whole edge list shows whether its first rows could have been read another way. Throws
// Fault if they could.
void check_layout(const TableLayout& layout, const GraphFile& graph, const ReadOptions& options);

}  // namespace hopd::import
