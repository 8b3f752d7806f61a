#pragma once

#include <mutex>

#include "daemon/cluster/transport/environment.h"
#include "daemon/store/catalog.h"

namespace hopd::daemon {

// Tracks which parts each rank holds. A handle on one rank keeps its version through `overwrite`
// and `drop`, so every rank keeps its part of that version here until no rank uses it.
class PartRegistry {
 public:
  PartRegistry(const ClusterConfig& config, Environment& environment, const Catalog& catalog)
      : config_(config), environment_(environment), catalog_(catalog), reports_(config.ranks()) {}

  // Only the ManifestApplier's thread calls these. `serial` is that of the applied manifest.
  void retire(GraphPtr graph, std::uint64_t serial);
  void review(std::uint64_t serial);
  void report_to(Rank rank);

  // Any thread may call these.
  void on_report(Rank rank, const peers::PartReportT& report);
  void on_lost(Rank rank);
  bool keeps_any() const { return keeps_any_; }
  std::optional<peers::HeldPartT> part_at(Rank rank, std::uint64_t version) const;
  RankSet holders_of(std::uint64_t version) const;

 private:
  struct Retired {
    GraphPtr graph;
    std::uint64_t serial;
  };

  struct Report {
    std::uint64_t serial = 0;
    std::map<std::uint64_t, peers::HeldPartT> parts;  // By version.
  };

  bool is_needed_elsewhere(const Retired& retired) const;

  const ClusterConfig& config_;
  Environment& environment_;
  const Catalog& catalog_;
  std::vector<Retired> retired_;
  std::atomic<bool> keeps_any_ = false;
  mutable std::mutex mutex_;
  std::vector<std::optional<Report>> reports_;  // Nothing for a rank that is down.
};

}  // namespace hopd::daemon
