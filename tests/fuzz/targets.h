// Each takes any bytes. Only a crash, a hang or an exception of the wrong type is a finding.
#pragma once

#include <string_view>

namespace hopd::test {

// A byte that chooses the options, then a file for any reader.
void fuzz_file(std::string_view bytes);

// Files, each after a line "--- PATH", as an OGB, GraphBolt or .npz archive has them.
void fuzz_dataset(std::string_view bytes);

// A stored graph, whose checksum is put right. One that opens is then sampled in every way.
void fuzz_stored(std::string_view bytes);

// A message to a daemon that serves the graphs of HOPD_FUZZ_GRAPHS.
void fuzz_requests(std::string_view bytes);

// A byte for the size of its whole tables, then an update of those graphs. A version that it makes
// is compacted, and sampled in every way.
void fuzz_update(std::string_view bytes);

}  // namespace hopd::test
