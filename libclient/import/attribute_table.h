#pragma once

#include "libclient/import/attribute_file.h"
#include "libclient/import/input.h"

namespace hopd::import {

struct AttributeTable {
  AttributeFile file;  // Without its name.
  std::string note;    // How it was understood, in printable words.
  bool has_dates = false;
  std::vector<std::string> columns{};  // The values': names, or else numbers from 1.
};

// Throws Fault.
AttributeTable read_attribute_table(Input& input, AttributeKind kind, const ColumnChoice& choice,
                                    const NodeFile& graph);

}  // namespace hopd::import
