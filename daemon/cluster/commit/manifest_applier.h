#pragma once

#include "daemon/cluster/commit/commit_coordinator.h"
#include "daemon/cluster/commit/manifest.h"
#include "daemon/cluster/commit/part_receiver.h"
#include "daemon/cluster/commit/peer_calls.h"
#include "daemon/cluster/commit/update_receiver.h"
#include "daemon/cluster/membership/membership.h"
#include "daemon/cluster/membership/part_registry.h"

namespace hopd::daemon {

// Changes this rank's catalog: it receives loads and updates, stages them, and applies each new
// manifest. Its thread never waits for a peer, so loads on two ranks cannot deadlock.
class ManifestApplier {
 public:
  // Finishes applying a manifest that a crash interrupted.
  ManifestApplier(const ClusterConfig& config, const std::filesystem::path& state_dir,
                  Catalog& catalog, Updater& updater, shm::Budget& budget, Environment& environment,
                  Membership& membership, PartRegistry& parts);

  // These only queue their work.
  void on_connected(Rank rank);
  void on_lost();
  void on_message(Rank rank, PeerMessage message);
  void on_tick();

  // Takes arrays that were built on this rank, and so need no Reserve or Write messages.
  void receive(std::uint64_t ticket, GraphArrays arrays);

  // The listed graphs that this rank has lost, and that other ranks hold too.
  std::vector<peers::ListingT> graphs_to_refill() const;

  // Stores and serves a refilled graph if it is still wanted, and then runs `done`.
  void restore(TimelinePtr refilled, Task done);

 private:
  void post(Task task);
  peers::ReplyT answer(Rank rank, PeerMessage& message);
  peers::ReplyT answer_as_rank_zero(PeerMessage& message);
  peers::ReplyT probe(const peers::ProbeT& request) const;
  peers::ReplyT stage(const peers::StageT& request);
  peers::ReplyT stage(const peers::StageUpdateT& request);
  PartReceiver& receiver(std::uint64_t ticket);
  bool may_decide() const;
  bool is_over(std::uint64_t ticket) const;

  void on_manifest(Rank rank, peers::ManifestT manifest);
  peers::ReplyT decide(peers::ManifestT manifest);
  void send_to_peers(const peers::ManifestT& manifest);
  void apply(peers::ManifestT manifest);
  void note_lost_graphs();
  void conclude_update(const std::string& name);
  void serve_listed(const peers::ListingT& listing, const peers::ListingT* before);

  const ClusterConfig& config_;
  Catalog& catalog_;
  Updater& updater_;
  shm::Budget& budget_;
  Environment& environment_;
  Membership& membership_;
  PartRegistry& parts_;
  std::filesystem::path state_dir_;
  ManifestFiles files_;
  peers::ManifestT manifest_;
  RankSet heard_from_;  // The ranks whose manifests have come since this daemon started.
  CommitCoordinator coordinator_{environment_};
  std::map<std::uint64_t, PartReceiver> receivers_;  // Both maps are keyed by ticket.
  std::map<std::uint64_t, TimelinePtr> staged_;
  UpdateReceiver updates_{catalog_, updater_};
  std::atomic<bool> review_queued_ = false;
  mutable std::mutex mutex_;  // For `to_refill_`.
  std::vector<peers::ListingT> to_refill_;
  Environment::Post post_to_thread_ = environment_.start_worker("hopd-manifest");
};

}  // namespace hopd::daemon
