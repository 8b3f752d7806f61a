// Small or regular CSV files, as programs write them.
#pragma once

#include "libclient/import/graph/graph_file.h"
#include "libclient/import/io/input.h"

namespace hopd::import {

// Numbers between commas, without a header, as [rows, columns]: int64 if all are whole, and else
// float32, where an empty field is NaN. Throws Fault.
AttributeFile read_number_table(Input& input, std::string name);

// The fields of each line that is not blank.
std::vector<std::vector<std::string>> read_word_table(Input& input);

}  // namespace hopd::import
