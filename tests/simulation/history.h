#pragma once

#include <map>
#include <set>

#include "tests/simulation/changes.h"

namespace hopd::test {

// Watches what the ranks store and serve, and what clients were told. It fails the test at any
// disagreement.
class History {
 public:
  // Call it after each of the rank's steps.
  void observe(Rank rank, const std::filesystem::path& state_dir, const daemon::Catalog& catalog);
  void on_disk_lost(Rank rank);

  void on_acknowledged(std::uint64_t version) { acknowledged_.insert(version); }
  void on_refused(std::uint64_t number) { refused_.push_back(number); }

  // Whether every rank has the last manifest, with nothing left undecided and nothing to refill.
  bool has_settled() const;
  std::string state() const;

  // Every acknowledged change was committed, and no refused one.
  void check_answers() const;

  std::size_t num_acknowledged() const { return acknowledged_.size(); }

 private:
  struct Decision {
    std::optional<std::uint64_t> version;
    std::vector<std::uint64_t> pending;
  };

  std::map<std::uint64_t, Decision> decisions_;  // By serial.
  std::set<std::uint64_t> committed_;
  std::set<std::uint64_t> acknowledged_;
  std::vector<std::uint64_t> refused_;
  std::array<std::uint64_t, kRanks> serials_{};
  daemon::RankSet lost_disks_ = 0;
  daemon::RankSet refilling_ = 0;
};

}  // namespace hopd::test
