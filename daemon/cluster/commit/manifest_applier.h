#pragma once

#include "daemon/cluster/commit/commit_coordinator.h"
#include "daemon/cluster/commit/manifest.h"
#include "daemon/cluster/commit/part_receiver.h"
#include "daemon/cluster/membership/membership.h"
#include "daemon/cluster/membership/part_registry.h"

namespace hopd::daemon {

// Changes this rank's catalog: it receives the arrays of loads, stages them, and applies each new
// manifest. Its thread never waits for a peer, so loads on two ranks cannot deadlock.
class ManifestApplier {
 public:
  // Finishes applying a manifest that a crash interrupted.
  ManifestApplier(const ClusterConfig& config, const std::filesystem::path& state_dir,
                  Catalog& catalog, shm::Budget& budget, PeerTransport& transport,
                  Membership& membership, PartRegistry& parts);

  // These only queue their work.
  void on_connected(Rank rank);
  void on_lost();
  void on_message(Rank rank, PeerMessage message);
  void on_tick();

  // Takes arrays that were built on this rank, and so need no Reserve or Write messages.
  void receive(std::uint64_t ticket, GraphArrays arrays);

 private:
  void post(Task task);
  peers::ReplyT answer(Rank rank, PeerMessage& message);
  peers::ReplyT answer_as_rank_zero(PeerMessage& message);
  peers::ReplyT probe(const peers::ProbeT& request) const;
  peers::ReplyT stage(const peers::StageT& request);
  PartReceiver& receiver(std::uint64_t ticket);
  bool is_over(std::uint64_t ticket) const;

  void on_manifest(Rank rank, peers::ManifestT manifest);
  peers::ReplyT decide(peers::ManifestT manifest);
  void apply(peers::ManifestT manifest);
  void serve_listed(const peers::ListingT& listing, const peers::ListingT* before);

  const ClusterConfig& config_;
  Catalog& catalog_;
  shm::Budget& budget_;
  PeerTransport& transport_;
  Membership& membership_;
  PartRegistry& parts_;
  std::filesystem::path state_dir_;
  ManifestFiles files_;
  peers::ManifestT manifest_;
  CommitCoordinator coordinator_;
  std::map<std::uint64_t, PartReceiver> receivers_;  // Both maps are keyed by ticket.
  std::map<std::uint64_t, GraphPtr> staged_;
  std::atomic<bool> review_queued_ = false;
  Worker thread_{"hopd-manifest"};
};

}  // namespace hopd::daemon
