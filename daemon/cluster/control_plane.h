#pragma once

#include "daemon/cluster/commit/cluster_load_target.h"
#include "daemon/cluster/commit/cluster_update_target.h"
#include "daemon/cluster/refill/refiller.h"
#include "daemon/cluster/refill/supplier.h"

namespace hopd::daemon {

// Keeps a rank in step with the others: who is up, and which graphs there are. It hands each peer's
// message to the part that it is for.
class ControlPlane final : public Environment::Observer {
 public:
  // The catalog must already have restored its stored graphs. `make_nccl_id` is as for Membership.
  ControlPlane(const ClusterConfig& config, const std::filesystem::path& state_dir,
               Environment& environment, Catalog& catalog, Updater& updater, shm::Budget& budget,
               std::function<std::vector<std::uint8_t>()> make_nccl_id);

  // Ends every wait for a peer, now and later. The environment must have stopped calling.
  void stop();

  Membership& membership() { return membership_; }
  const Membership& membership() const { return membership_; }
  const PartRegistry& parts() const { return parts_; }
  LoadTarget& load_target() { return load_target_; }
  UpdateTarget& update_target() { return *update_target_; }

  // A piece of a shared load goes to the rank that runs the load. There `take` gets it, on a thread
  // that `post` leads to. `forward` waits for that, and throws what `take` threw.
  using TakePiece = std::function<void(std::uint32_t user, std::span<const std::byte> piece)>;
  void take_forwarded(Environment::Post post, TakePiece take);
  void forward(Rank rank, std::uint32_t user, std::span<const std::byte> piece);

  void on_connected(Rank rank) override;
  void on_lost(Rank rank, const std::string& why) override;
  void on_message(Rank rank, PeerMessage message) override;
  void on_tick() override;

 private:
  void on_forwarded(Rank rank, PeerMessage message);

  const ClusterConfig& config_;
  Environment& environment_;
  Membership membership_;
  PeerCalls calls_;
  PartRegistry parts_;
  ManifestApplier applier_;
  ClusterLoadTarget load_target_;
  std::unique_ptr<UpdateTarget> update_target_;
  Supplier supplier_;
  Refiller refiller_;
  std::mutex mutex_;  // For the next two.
  Environment::Post post_forwarded_;
  TakePiece take_forwarded_;
};

}  // namespace hopd::daemon
