// Format 1 has a whole graph in one file. The catalog migrates such a graph by reading it with
// read_format_1, and storing it again.
#pragma once

#include "daemon/graph/arrays.h"
#include "daemon/store/manifest_file.h"

namespace hopd::daemon {

// Reads the rest of `file`, and checks its checksum. The result is sealed. Throws DamagedGraph.
GraphArrays read_format_1(const ManifestFile& file, shm::Budget& budget);

}  // namespace hopd::daemon
