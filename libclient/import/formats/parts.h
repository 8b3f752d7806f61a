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

// Opens the first file as UTF-8 text, and lists all the files in Input::parts for a RowReader.
Input open_parts(const std::vector<std::string>& files, const ReadOptions& options);

Remarks describe_parts(const std::vector<std::string>& files);

// Returns the source's frame, or opens its Parquet files as one, or returns null. Throws Fault.
std::shared_ptr<const Frame> frame_of(const Source& source, const ReadOptions& options);

}  // namespace hopd::import
