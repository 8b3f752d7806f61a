// Reads and converts whole .npy arrays. Failures throw Fault.
#pragma once

#include "libclient/import/graph/graph_file.h"
#include "libclient/import/io/input.h"

namespace hopd::import {

// Reads an array of any shape, and converts it to little-endian, row-major order.
// A mapped array has no `values`, so it is only for sending as it is.
enum class MayMap : std::uint8_t { no, yes };

AttributeFile read_npy_array(Input& input, std::string name = {}, MayMap may_map = MayMap::no);

// Adds a part file's rows to `table`, which starts empty.
void append_rows(AttributeFile& table, AttributeFile more);

// Returns the values as a flat list. Floats are accepted if they are whole.
std::vector<std::int64_t> integers_in(const AttributeFile& array);
std::vector<double> reals_in(const AttributeFile& array);

// Returns the values as node numbers, which must be below `bound`.
std::vector<std::uint32_t> ids_in(const AttributeFile& array, std::uint64_t bound);

// `what` is "node" or "edge".
void check_rows(const AttributeFile& array, std::uint64_t rows, const char* what);

}  // namespace hopd::import
