// A table that is saved as several files, as Spark, Dask and BigQuery do.
#pragma once

#include "libclient/import/frames/frame.h"
#include "libclient/import/graph/graph_file.h"
#include "libclient/import/graph/read_options.h"
#include "libclient/import/io/input.h"

namespace hopd::import {

inline constexpr std::string_view kParquetMagic = "PAR1\x15";

// Expands any pattern, such as edges-*.csv, and any folder whose files differ only by a number.
// Other paths stay as they are. Numbers in names count as numbers, so part 2 is before part 10.
std::vector<std::string> part_files(const std::vector<std::string>& paths);

// The first of several tables of text, unpacked and decoded, for a RowReader to go on from.
Input open_parts(const std::vector<std::string>& files, const ReadOptions& options);

Remarks describe_parts(const std::vector<std::string>& files);

// The source's frame: its own, or that of its files if they are Parquet. Else null. Throws Fault.
std::shared_ptr<const Frame> frame_of(const Source& source, const ReadOptions& options);

}  // namespace hopd::import
