#pragma once

#include "daemon/cluster/commit/commit_coordinator.h"
#include "daemon/cluster/commit/manifest.h"
#include "daemon/cluster/commit/part_receiver.h"
#include "daemon/cluster/membership/membership.h"
#include "daemon/cluster/membership/part_registry.h"

namespace hopd::daemon {

// The one that changes a rank's catalog: it takes in what loads send, stages it, and obeys the
// manifest. Its thread never waits for a peer, so loads on two ranks cannot deadlock.
class Keeper {
 public:
  // Finishes what the last run left undone.
  Keeper(const ClusterConfig& config, const std::filesystem::path& state_dir, Catalog& catalog,
         shm::Budget& budget, Links& links, Membership& membership, Holdings& holdings);

  // These only queue their work.
  void on_linked(Rank rank);
  void on_lost();
  void on_letter(Rank rank, Letter letter);
  void on_tick();

  // In place of Reserve and Write, for an image that was built on this rank.
  void receive(std::uint64_t ticket, ImageMemory image);

 private:
  void post(Task task);
  peers::ReplyT answer(Rank rank, Letter& letter);
  peers::ReplyT answer_as_rank_zero(Letter& letter);
  peers::ReplyT survey(const peers::SurveyT& request) const;
  peers::ReplyT stage(const peers::StageT& request);
  Intake& intake(std::uint64_t ticket);
  bool is_over(std::uint64_t ticket) const;

  void hear(Rank rank, peers::ManifestT manifest);
  peers::ReplyT decide(peers::ManifestT manifest);
  void obey(peers::ManifestT manifest);
  void serve_listed(const peers::ListingT& listing, const peers::ListingT* before);

  const ClusterConfig& config_;
  Catalog& catalog_;
  shm::Budget& budget_;
  Links& links_;
  Membership& membership_;
  Holdings& holdings_;
  std::filesystem::path state_dir_;
  ManifestFiles files_;
  peers::ManifestT manifest_;
  Ledger ledger_;
  std::map<std::uint64_t, Intake> intakes_;  // By ticket, like the next.
  std::map<std::uint64_t, GraphPtr> staged_;
  std::atomic<bool> review_queued_ = false;
  Worker thread_{"hopd-keeper"};
};

}  // namespace hopd::daemon
