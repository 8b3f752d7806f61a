#include "daemon/cluster/membership/part_registry.h"

#include <algorithm>

namespace hopd::daemon {

void PartRegistry::retire(GraphPtr graph, std::uint64_t serial) {
  if (graph && graph->is_part())
    retired_.push_back({Graph::newest_build_of(std::move(graph)), serial});
}

// A rank that has not yet applied the manifest may still open handles.
bool PartRegistry::is_needed_elsewhere(const Retired& retired) const {
  const std::lock_guard lock(mutex_);
  for (Rank rank = 0; rank < reports_.size(); ++rank) {
    const std::optional<Report>& report = reports_[rank];
    if (rank == config_.rank || !report) continue;
    const auto part = report->parts.find(retired.graph->version());
    if (report->serial < retired.serial) return true;
    if (part != report->parts.end() && part->second.still_used) return true;
  }
  return false;
}

void PartRegistry::review(std::uint64_t serial) {
  const auto is_used = [](const Retired& each) { return each.graph.use_count() > 1; };
  std::erase_if(retired_, [&](auto& each) { return !is_used(each) && !is_needed_elsewhere(each); });
  keeps_any_ = !retired_.empty();

  Report own{serial};
  for (const Retired& each : retired_) own.parts[each.graph->version()].still_used |= is_used(each);
  for (const GraphPtr& graph : catalog_.parts()) {
    peers::HeldPartT& part = own.parts[graph->version()];
    part.version = graph->version();
    part.gpu_bytes = graph->base().placement(0)->gpu_bytes;
    part.pinned_bytes = graph->base().placement(0)->pinned_bytes;
  }
  {
    const std::lock_guard lock(mutex_);
    const auto state = [](const auto& part) {
      return std::pair(part.first, part.second.still_used);
    };
    const Report before = std::exchange(reports_[config_.rank], own).value_or(Report{});
    if (before.serial == serial && std::ranges::equal(before.parts, own.parts, {}, state, state)) {
      return;
    }
  }
  for (const Rank rank : ranks_in(first_ranks(config_.ranks()) & ~only(config_.rank)))
    report_to(rank);
}

void PartRegistry::report_to(Rank rank) {
  const std::lock_guard lock(mutex_);
  const Report own = reports_[config_.rank].value_or(Report{});
  peers::PartReportT report;
  report.serial = own.serial;
  for (const auto& [version, part] : own.parts) {
    report.parts.push_back(std::make_unique<peers::HeldPartT>(part));
  }
  environment_.send(rank, message_of(std::move(report)));
}

void PartRegistry::on_report(Rank rank, const peers::PartReportT& report) {
  Report theirs{report.serial};
  for (const auto& part : report.parts) theirs.parts[part->version] = *part;
  const std::lock_guard lock(mutex_);
  reports_[rank] = std::move(theirs);
}

void PartRegistry::on_lost(Rank rank) {
  const std::lock_guard lock(mutex_);
  reports_[rank].reset();
}

std::optional<peers::HeldPartT> PartRegistry::part_at(Rank rank, std::uint64_t version) const {
  const std::lock_guard lock(mutex_);
  const std::optional<Report>& report = reports_[rank];
  if (!report || !report->parts.contains(version)) return std::nullopt;
  return report->parts.at(version);
}

RankSet PartRegistry::holders_of(std::uint64_t version) const {
  const std::lock_guard lock(mutex_);
  RankSet holders = 0;
  for (Rank rank = 0; rank < reports_.size(); ++rank) {
    const std::optional<Report>& report = reports_[rank];
    if (report && report->parts.contains(version)) holders |= only(rank);
  }
  return holders;
}

}  // namespace hopd::daemon
