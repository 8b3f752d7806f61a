// Where attributes' rows lie, and where their reads find them.
#pragma once

#include <hopd/info.h>

namespace hopd::hopctl {

// A table after an empty line, or nothing if every device has every attribute whole. The hit rates
// are of the reads since `earlier`, for the graphs that are there too.
std::string tiers_text(const std::vector<GraphInfo>& graphs,
                       const std::vector<GraphInfo>& earlier = {});

}  // namespace hopd::hopctl
