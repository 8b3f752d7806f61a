// A node attribute, from the columns of a text table.
#pragma once

#include "libclient/import/graph/node_numbering.h"
#include "libclient/import/io/input.h"
#include "libclient/import/nodes/node_columns.h"

namespace hopd::import {

// The rows are in the file's order, since the nodes have no final numbers yet.
struct AttributeTable {
  AttributeFile file;                  // The name is not set yet.
  std::string note;                    // Tells the user how the table was read.
  std::vector<std::uint32_t> keys{};   // Each row's node key. Empty for an array.
  std::vector<std::string> columns{};  // The columns read, by name or number from 1.
  std::vector<std::string> warnings{};
  std::size_t empty_rows = 0;  // How many rows lack a label.
  AttributeKind kind = AttributeKind::other;
  std::string path{};
  bool has_classes = false;  // The labels were words, and are numbered among this table's alone.
};

// Throws Fault.
AttributeTable read_attribute_table(Input& input, const ColumnChoice& choice,
                                    const ReadOptions& options, NodeNumbering& numbering);

}  // namespace hopd::import
