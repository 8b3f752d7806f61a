#include "daemon/cluster/control_plane.h"

#include <fmt/format.h>

namespace hopd::daemon {

ControlPlane::ControlPlane(const ClusterConfig& config, const std::filesystem::path& state_dir,
                           Environment& environment, Catalog& catalog, Updater& updater,
                           shm::Budget& budget,
                           std::function<std::vector<std::uint8_t>()> make_nccl_id)
    : config_(config),
      environment_(environment),
      membership_(config, environment, std::move(make_nccl_id)),
      calls_(config, environment, membership_),
      parts_(config, environment, catalog),
      applier_(config, state_dir, catalog, updater, budget, environment, membership_, parts_),
      load_target_(config, catalog, budget, membership_, calls_, applier_),
      update_target_(make_cluster_update_target(config, catalog, updater, membership_, calls_)),
      supplier_(environment, catalog, updater),
      refiller_(config, catalog, budget, calls_, applier_) {}

void ControlPlane::stop() {
  membership_.stop();
  for (Rank rank = 0; rank < config_.ranks(); ++rank)
    calls_.on_lost(rank, "this daemon is stopping");
}

void ControlPlane::take_forwarded(Environment::Post post, TakePiece take) {
  const std::lock_guard lock(mutex_);
  post_forwarded_ = std::move(post);
  take_forwarded_ = std::move(take);
}

void ControlPlane::forward(Rank rank, std::uint32_t user, std::span<const std::byte> piece) {
  // A peer would hang up on a longer message.
  if (rank >= config_.ranks() || piece.size() > kMaxPayload / 2 * 3) {
    throw Error(
        ErrorCode::invalid_argument,
        fmt::format(
            "rank {} can take no such piece of a load. Connect every trainer to one cluster.",
            rank));
  }
  calls_.ask(rank, peers::ForwardT{.user = user}, piece);
}

void ControlPlane::on_forwarded(Rank rank, PeerMessage message) {
  const auto call = std::make_shared<PeerMessage>(std::move(message));
  const std::lock_guard lock(mutex_);
  const Task answer = [this, rank, call, take = take_forwarded_] {
    answer_call(environment_, rank, *call, [&] {
      if (!take) throw Error(ErrorCode::peer_unavailable, "it has restarted. Load again.");
      take(call->body.AsForward()->user, call->bytes());
      return peers::ReplyT{};
    });
  };
  post_forwarded_ ? post_forwarded_(answer) : answer();
}

void ControlPlane::on_connected(Rank rank) {
  calls_.on_connected(rank);
  membership_.on_connected(rank);
  applier_.on_connected(rank);
}

void ControlPlane::on_lost(Rank rank, const std::string& why) {
  membership_.on_lost(rank, why);
  calls_.on_lost(rank, why);
  parts_.on_lost(rank);
  applier_.on_lost();
}

void ControlPlane::on_message(Rank rank, PeerMessage message) {
  switch (message.body.type) {
    case peers::Body::Heartbeat:
    case peers::Body::Form:
    case peers::Body::Counts:
    case peers::Body::Grant:
    case peers::Body::Data:
    case peers::Body::Rows:
      return membership_.on_message(rank, std::move(message));
    case peers::Body::Reply:
      return calls_.on_reply(rank, std::move(message));
    case peers::Body::PartReport:
      return parts_.on_report(rank, *message.body.AsPartReport());
    case peers::Body::ReadManifest:
    case peers::Body::ReadArray:
      return supplier_.on_message(rank, std::move(message));
    case peers::Body::Forward:
      return on_forwarded(rank, std::move(message));
    default:
      return applier_.on_message(rank, std::move(message));
  }
}

void ControlPlane::on_tick() {
  membership_.on_tick();
  applier_.on_tick();
  refiller_.on_tick();
}

}  // namespace hopd::daemon
