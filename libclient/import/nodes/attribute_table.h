// A node attribute, from the columns of a text table.
#pragma once

#include "libclient/import/graph/node_numbering.h"
#include "libclient/import/io/input.h"
#include "libclient/import/nodes/node_columns.h"

namespace hopd::import {

// Its rows are as the file has them: the nodes have no numbers yet.
struct AttributeTable {
  AttributeFile file;                  // Without its name.
  std::string note;                    // How it was understood, in printable words.
  std::vector<std::uint32_t> keys{};   // Each row's node. An array has none.
  std::vector<std::string> columns{};  // The values': names, or else numbers from 1.
  std::vector<std::string> warnings{};
  std::size_t empty_rows = 0;  // Of labels.
  AttributeKind kind = AttributeKind::other;
  std::string path{};
};

// Throws Fault.
AttributeTable read_attribute_table(Input& input, AttributeKind kind, const ColumnChoice& choice,
                                    const ReadOptions& options, NodeNumbering& numbering);

}  // namespace hopd::import
