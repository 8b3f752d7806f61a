#include "daemon/cluster/membership/membership.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <random>

#include "libclient/protocol/text.h"

namespace hopd::daemon {
namespace {

using namespace std::chrono_literals;

// Daemons that are started together find each other within this time.
constexpr auto kStartingGrace = 3s;

// A group that lacks some ranks is formed only after this delay, in case more come or go.
constexpr auto kSettling = 300ms;
constexpr auto kShortestPause = 100ms;
constexpr auto kLongestPause = 5s;

}  // namespace

Membership::Membership(const ClusterConfig& config, Environment& environment,
                       std::function<std::vector<std::uint8_t>()> make_nccl_id)
    : config_(config),
      environment_(environment),
      make_nccl_id_(std::move(make_nccl_id)),
      peers_(config.ranks()) {
  for (Peer& peer : peers_) {
    peer.awaited_until = environment_.now() + kStartingGrace;
    peer.trouble = "it has not been heard from; start it, and check its address and firewall";
  }
  publish();
}

void Membership::watch(std::function<void()> wake) {
  const std::lock_guard lock(mutex_);
  wake_ = std::move(wake);
}

void Membership::on_connected(Rank rank) {
  const std::lock_guard lock(mutex_);
  peers_[rank].connected = true;
  peers_[rank].awaited_until = environment_.now() + kStartingGrace;
  peers_[rank].trouble = "it reaches this rank, but has not answered; check this machine's routes";
  nccl_trouble_.clear();
  publish();
}

void Membership::on_manifest_applied(Rank rank) {
  const std::lock_guard lock(mutex_);
  if (!peers_[rank].connected || std::exchange(peers_[rank].applied, true)) return;
  peers_[rank].awaited_until = environment_.now() + config_.deadline();
  peers_[rank].trouble = "it is connected to this rank, but not to all the others; see its status";
  publish();
  send_heartbeat();
  lead();
}

void Membership::on_manifest_refused(Rank rank, const std::string& why) {
  const std::lock_guard lock(mutex_);
  spdlog::error("{} is refused: {}", name_of(rank), why);
  peers_[rank].trouble = why;
  peers_[rank].awaited_until = {};
  publish();
}

void Membership::on_lost(Rank rank, const std::string& why) {
  const std::lock_guard lock(mutex_);
  if (peers_[rank].trouble != why) spdlog::warn("{} is down: {}", name_of(rank), why);
  const bool was_connected = peers_[rank].connected;
  peers_[rank] = Peer();
  peers_[rank].trouble = why;
  if (was_connected) nccl_trouble_.clear();  // The lost peer may have caused the trouble.
  if (group_ && has(group_->members(), rank)) end_group({name_of(rank) + " was lost", false});
  publish();
  if (was_connected) send_heartbeat();
}

void Membership::on_message(Rank rank, PeerMessage message) {
  const std::lock_guard lock(mutex_);
  if (peers::HeartbeatT* const theirs = message.body.AsHeartbeat()) {
    if (group_ && theirs->left == group_->epoch()) {
      end_group({protocol::printable(theirs->why_left), theirs->expired});
    }
    peers_[rank].heartbeat = std::move(*theirs);
    lead();
  } else if (const peers::FormT* const form = message.body.AsForm()) {
    consider(rank, message.epoch, *form);
  } else if (group_ && message.epoch == group_->epoch() && has(group_->members(), rank)) {
    // The other messages come within a round, where the thread already waits for them.
    const bool wakes = message.body.AsCounts() != nullptr || message.body.AsRows() != nullptr;
    group_->post(rank, std::move(message));
    if (wakes && wake_) wake_();
  } else if (message.body.AsCounts() != nullptr) {
    peers_[rank].early = std::move(message);
  }
}

void Membership::on_tick() {
  const std::lock_guard lock(mutex_);
  send_heartbeat();
  lead();
  publish();
  if (environment_.now() < alarm_) return;
  alarm_ = Clock::time_point::max();
  if (wake_) wake_();
}

void Membership::wake_at(Clock::time_point time) {
  const std::lock_guard lock(mutex_);
  alarm_ = time;
}

void Membership::joined(const Group& group) {
  const std::lock_guard lock(mutex_);
  if (group_.get() != &group) return;
  joined_ = true;
  forming_pause_ = kShortestPause;
  spdlog::info("ranks {} of {} are up, over {}", fmt::join(ranks_in(group.members()), ", "),
               config_.ranks(), group.uses_nccl() ? "NCCL" : "ZeroMQ");
  publish();
  send_heartbeat();
}

void Membership::leave(const Group& group, const GroupEnded& why) {
  const std::lock_guard lock(mutex_);
  if (group_.get() != &group) return;
  spdlog::warn("regrouping: {}", why.what());
  end_group(why);
}

void Membership::give_up_nccl(const Group& group, const std::string& why) {
  const std::lock_guard lock(mutex_);
  if (group_.get() != &group) return;
  spdlog::warn("NCCL did not start: {}", why);
  nccl_trouble_ = why;
  end_group({fmt::format("NCCL did not start on {}: {}", name_of(config_.rank), why), false});
}

void Membership::stop() {
  const std::lock_guard lock(mutex_);
  stopping_ = true;
  end_group({name_of(config_.rank) + " is stopping", false});
  publish();
  wake_ = nullptr;
}

Membership::View Membership::view() const {
  const std::lock_guard lock(mutex_);
  return view_;
}

std::string Membership::name_of(Rank rank) const {
  return fmt::format("rank {} ({})", rank, config_.hosts[rank].text());
}

std::string Membership::trouble_with(Rank rank) const {
  const std::lock_guard lock(mutex_);
  return peers_[rank].trouble;
}

std::string Membership::nccl_trouble() const {
  const std::lock_guard lock(mutex_);
  return nccl_trouble_;
}

void Membership::require_everyone(std::string_view to_do) {
  std::unique_lock lock(mutex_);
  const RankSet everyone = first_ranks(config_.ranks());
  const auto down = [&] { return everyone & ~view_.up & ~view_.awaited; };
  environment_.wait_until(lock, changed_, environment_.now() + config_.deadline(),
                          [&] { return view_.up == everyone || down() != 0; });
  if (view_.up == everyone) return;
  const Rank rank = lowest(down() != 0 ? down() : everyone & ~view_.up);
  throw Error(ErrorCode::peer_unavailable,
              fmt::format("every rank must be up to {}, and {} is down: {}. Nothing was changed.",
                          to_do, name_of(rank), peers_[rank].trouble));
}

RankSet Membership::seen() const {
  RankSet set = only(config_.rank);
  for (Rank rank = 0; rank < peers_.size(); ++rank) set |= peers_[rank].applied ? only(rank) : 0;
  return set;
}

// Returns the ranks that regard this one as their leader and that all see each other.
RankSet Membership::best_group() const {
  RankSet members = only(config_.rank);
  RankSet seen_by_all = seen();
  for (const Rank rank : ranks_in(seen() & ~members)) {
    const RankSet sees = peers_[rank].heartbeat.sees;
    if (!has(seen_by_all, rank) || lowest(sees) != config_.rank || !covers(sees, members)) continue;
    members |= only(rank);
    seen_by_all &= sees;
  }
  return members;
}

bool Membership::is_connecting() const {
  return group_ && group_->uses_nccl() && !joined_ && environment_.now() < spared_until_;
}

void Membership::lead() {
  if (stopping_ || lowest(seen()) != config_.rank) return;
  const RankSet members = best_group();
  const std::vector<Rank> others = ranks_in(members & ~only(config_.rank));
  if (std::exchange(planned_, members) != members) {
    next_forming_ =
        environment_.now() + (members == first_ranks(config_.ranks()) ? 0ms : kSettling);
    forming_pause_ = kShortestPause;
  }
  const auto has_nccl = [&](Rank rank) { return peers_[rank].heartbeat.has_nccl; };
  const bool nccl = heartbeat_.has_nccl && std::ranges::all_of(others, has_nccl);
  const bool formed = group_ && group_->members() == members && group_->uses_nccl() == nccl;
  if (formed || others.empty() || environment_.now() < next_forming_) return;
  // NCCL takes seconds to abort while it connects, so a connecting group is not replaced yet.
  const auto connects = [&](Rank rank) { return peers_[rank].heartbeat.connecting; };
  if (is_connecting() || std::ranges::any_of(others, connects)) return;
  next_forming_ = environment_.now() + forming_pause_;
  forming_pause_ = std::min<Clock::duration>(2 * forming_pause_, kLongestPause);

  peers::FormT form{.members = members};
  try {
    if (nccl) form.nccl_id = make_nccl_id_();
  } catch (const std::runtime_error& error) {
    spdlog::warn("NCCL did not start: {}", error.what());
    nccl_trouble_ = error.what();
    return;
  }
  std::random_device entropy;
  const std::uint64_t epoch = std::uniform_int_distribution<std::uint64_t>(1)(entropy);
  consider(config_.rank, epoch, form);
  for (const Rank rank : others) {
    PeerMessage message = message_of(form);
    message.epoch = epoch;
    environment_.send(rank, std::move(message));
  }
}

void Membership::consider(Rank leader, std::uint64_t epoch, const peers::FormT& form) {
  const bool agreed = !stopping_ && leader == lowest(seen()) && covers(seen(), form.members) &&
                      has(form.members, config_.rank) && (form.nccl_id.empty() || make_nccl_id_);
  if (!agreed) {
    heartbeat_.left = epoch;
    heartbeat_.why_left = name_of(config_.rank) + " sees other ranks than its leader";
    heartbeat_.expired = false;
    send_heartbeat();
    return;
  }
  end_group({"the ranks regrouped", false});
  group_ = std::make_shared<Group>(epoch, form);
  spared_until_ = environment_.now() + config_.deadline() / 4;
  for (const Rank rank : ranks_in(form.members)) {
    std::optional<PeerMessage>& early = peers_[rank].early;
    if (!early || early->epoch != epoch) continue;
    group_->post(rank, std::move(*early));
    early.reset();
  }
  publish();
}

void Membership::end_group(const GroupEnded& why) {
  if (!group_) return;
  for (const Rank rank : ranks_in(group_->members() & seen())) {
    if (joined_) peers_[rank].awaited_until = environment_.now() + config_.deadline();
    peers_[rank].trouble = fmt::format("it has not rejoined since {}; see the logs", why.what());
  }
  heartbeat_.left = group_->epoch();
  heartbeat_.why_left = why.what();
  heartbeat_.expired = why.expired;
  const std::shared_ptr<Group> ended = std::exchange(group_, nullptr);
  joined_ = false;
  publish();
  ended->end(why);
  send_heartbeat();
}

void Membership::send_heartbeat() {
  heartbeat_.sees = seen();
  heartbeat_.connecting = is_connecting();
  heartbeat_.has_nccl = make_nccl_id_ && (nccl_trouble_.empty() || config_.transport == "nccl");
  for (Rank rank = 0; rank < peers_.size(); ++rank) {
    if (peers_[rank].connected) environment_.send(rank, message_of(heartbeat_));
  }
}

void Membership::publish() {
  View view{.group = group_, .reachable = joined_ ? group_->members() : only(config_.rank)};
  for (const Rank rank : ranks_in(first_ranks(config_.ranks()) & ~view.reachable)) {
    if (!stopping_ && environment_.now() < peers_[rank].awaited_until) view.awaited |= only(rank);
  }
  view.up = view.reachable | (view_.up & view.awaited);
  if (std::exchange(view_, view) == view) return;
  changed_.notify_all();
  if (wake_) wake_();
}

}  // namespace hopd::daemon
