// A sample is a pure function, so a job goes round a rank that is away simply by asking another
// holder of the same part.
#pragma once

#include "daemon/cluster/transport/peer_message.h"
#include "kernels/plan/job.h"

namespace hopd::daemon {

// How the ranks stand for one version of a graph. Any others are up, but lack their parts of it.
struct Holders {
  RankSet serving = 0;
  RankSet joining = 0;
  RankSet down = 0;
};

struct Detour {
  RankSet avoided = 0;     // For PartIndex::avoided.
  bool is_covered = true;  // Whether some rank serves each part.
};

// For a part that nobody serves, it keeps the holder that will do so soonest.
Detour detour_for(const kernels::PartIndex& part, const Holders& holders);

// A copy of a job that avoids some ranks.
struct ReroutedJob {
  ReroutedJob(const kernels::Job& original, RankSet avoided);
  ReroutedJob(const ReroutedJob&) = delete;
  ReroutedJob& operator=(const ReroutedJob&) = delete;
  ~ReroutedJob() = default;

  kernels::GraphView graph;
  kernels::Job job;
};

}  // namespace hopd::daemon
