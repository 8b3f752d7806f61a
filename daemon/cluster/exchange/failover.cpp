#include "daemon/cluster/exchange/failover.h"

namespace hopd::daemon {

Detour detour_for(const kernels::PartIndex& part, const Holders& holders) {
  Detour detour{first_ranks(part.ranks) & ~holders.serving};
  for (Rank each = 0; each < part.ranks; ++each) {
    const RankSet its = holders_of(each, part.ranks, part.replicas);
    if (part.holds(each) || (its & holders.serving) != 0) continue;
    detour.is_covered = false;
    const RankSet hopes = its & ((its & holders.joining) != 0 ? holders.joining : holders.down);
    if (hopes != 0) detour.avoided &= ~only(lowest(hopes));
  }
  if (part.replicas == 1) detour.avoided = 0;
  return detour;
}

ReroutedJob::ReroutedJob(const kernels::Job& original, RankSet avoided)
    : graph(*original.graph), job(original) {
  for (kernels::TypeView& type : graph.types) type.part.avoided = avoided;
  for (kernels::RelationView& relation : graph.relations) relation.part.avoided = avoided;
  job.graph = &graph;
}

}  // namespace hopd::daemon
