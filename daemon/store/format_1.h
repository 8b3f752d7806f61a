// Format 1 has a whole graph in one file. The catalog migrates such a graph by reading it with
// read_format_1, and storing it again.
#pragma once

#include "daemon/graph/arrays.h"
#include "daemon/store/manifest_file.h"

namespace hopd::daemon {

// Reads the rest of `file`, and checks its checksum. The result is sealed. Throws DamagedGraph.
GraphArrays read_format_1(const ManifestFile& file, shm::Budget& budget);

// Format 1 did not record how a graph was loaded, but a whole graph's edge ids show most of it.
EdgeOptions infer_edge_options(const GraphArrays& arrays);

}  // namespace hopd::daemon
