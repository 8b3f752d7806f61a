// Whole arrays. Failures throw Fault.
#pragma once

#include <span>

#include "libclient/import/graph/graph_file.h"
#include "libclient/import/io/input.h"

namespace hopd::import {

// Of any shape, little-endian and in row order.
AttributeFile read_npy_array(Input& input, std::string name = {});

// Of any integer type, as a flat list. Whole floats pass too.
std::vector<std::int64_t> integers_in(const AttributeFile& array);
std::vector<double> reals_in(const AttributeFile& array);

// Each must be below `bound`.
std::vector<std::uint32_t> ids_in(const AttributeFile& array, std::uint64_t bound);

// `what` is "node" or "edge".
void check_rows(const AttributeFile& array, std::uint64_t rows, const char* what);

}  // namespace hopd::import
