// Reads a node attribute from a .npy array or a table, gzipped or not.
#pragma once

#include "libclient/import/edge_file.h"

namespace hopd::import {

enum class AttributeKind : std::uint8_t { features, labels };

struct AttributeFile {
  AttributeInfo info;
  std::vector<char> values;
  std::string note;  // How the file was understood, in printable words.

  AttributeView view() const { return {info, values.data()}; }
};

// Features are named "x" and labels "y". An array has a row for each node, in order. A table joins
// by the ids in its first column; its features are the columns of numbers after it, and its labels
// the last column. Throws hopd::Error, naming the file, the line and the remedy.
AttributeFile read_attribute_file(const std::string& path, AttributeKind kind,
                                  const EdgeFile& graph);

}  // namespace hopd::import
