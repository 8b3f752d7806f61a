#include "tools/hopctl/commands/tiers.h"

#include <fmt/format.h>

#include <algorithm>

#include "libclient/protocol/text.h"
#include "libclient/report/report.h"
#include "tools/hopctl/commands/terminal.h"

namespace hopd::hopctl {
namespace {

std::string percent(std::optional<double> share) {
  return share ? fmt::format("{:.1f}%", 100 * *share) : "-";
}

bool is_tiered(const Tiers& tiers, const GraphInfo& graph) {
  return tiers.disk_only_bytes > 0 || tiers.disk_rows > 0 ||
         tiers.gpu_bytes < tiers.host_bytes * graph.placements.size();
}

Tiers since(Tiers now, const Tiers& before) {
  if (now.reads < before.reads) return now;  // The graph has been opened anew.
  for (const auto count : {&Tiers::reads, &Tiers::gpu_hits, &Tiers::host_rows, &Tiers::disk_rows})
    now.*count -= std::min(now.*count, before.*count);
  return now;
}

}  // namespace

std::string tiers_text(const std::vector<GraphInfo>& graphs,
                       const std::vector<GraphInfo>& earlier) {
  using protocol::byte_size;
  Table table("llrrrrr");
  table.add({"GRAPH", "ATTRIBUTE", "GPU", "HOST", "DISK ONLY", "GPU HITS", "HOST HITS"});
  bool has_rows = false;
  for (const GraphInfo& graph : graphs) {
    const auto same = std::ranges::find_if(earlier, [&](const GraphInfo& each) {
      return each.name == graph.name && each.version == graph.version;
    });
    const auto now = report::attributes_of(graph);
    const auto before = report::attributes_of(same != earlier.end() ? *same : GraphInfo());
    for (std::size_t i = 0; i < now.size(); ++i) {
      if (!is_tiered(now[i].second.tiers, graph)) continue;
      has_rows = true;
      const Tiers tiers =
          since(now[i].second.tiers, i < before.size() ? before[i].second.tiers : Tiers());
      const bool has_gpu = !graph.placements.empty();
      table.add({graph.name, now[i].first, has_gpu ? byte_size(tiers.gpu_bytes) : "-",
                 byte_size(tiers.host_bytes), byte_size(tiers.disk_only_bytes),
                 has_gpu ? percent(report::gpu_hit_rate(tiers)) : "-",
                 percent(report::host_hit_rate(tiers))});
    }
  }
  return has_rows ? "\n" + table.text() : "";
}

}  // namespace hopd::hopctl
