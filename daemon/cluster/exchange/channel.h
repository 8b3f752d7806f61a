#pragma once

#include <fmt/format.h>

#include "daemon/cluster/membership/membership.h"
#include "daemon/cluster/transport/peer_transport.h"

namespace hopd::daemon {

// Sends and receives the messages of one group's rounds, on the thread that runs them. A wait
// throws GroupEnded if the group ends or the cluster's deadline passes.
class Channel {
 public:
  Channel(const ClusterConfig& config, PeerTransport& transport, const Membership& membership,
          std::shared_ptr<Group> group)
      : config_(config), transport_(transport), membership_(membership), group_(std::move(group)) {}

  const Group& group() const { return *group_; }
  Rank rank() const { return config_.rank; }
  std::vector<Rank> peers() const { return ranks_in(group_->members() & ~only(rank())); }
  Clock::time_point deadline() const { return Clock::now() + config_.deadline(); }

  std::uint64_t round() const { return round_; }
  void next_round() { ++round_; }

  void send(Rank to, PeerMessage message) {
    message.epoch = group_->epoch();
    message.round = round_;
    transport_.send(to, std::move(message));
  }

  PeerMessage take(Rank from, peers::Body expected) {
    std::optional<PeerMessage> message = group_->take(Group::Queue::rounds, from, deadline());
    if (!message) throw too_late(only(from));
    require(message->round == round_ && message->body.type == expected, from);
    return std::move(*message);
  }

  // Returns nothing if the next piece of that round's rows has not arrived by `until`.
  std::optional<PeerMessage> take_rows(Rank from, std::uint64_t round, Clock::time_point until) {
    std::optional<PeerMessage> message = group_->take(Group::Queue::rows, from, until);
    if (!message || message->round == round) return message;
    group_->throw_if_ended();  // The burst before then left pieces unread.
    throw nonsense_from(from);
  }

  void require(bool sound, Rank from) const {
    if (!sound) throw nonsense_from(from);
  }

  GroupEnded too_late(RankSet suspects) const {
    std::vector<std::string> names;
    for (const Rank each : ranks_in(suspects)) names.push_back(membership_.name_of(each));
    return {fmt::format("{} did not answer within cluster.deadline, {} s", fmt::join(names, " or "),
                        config_.deadline_seconds),
            true};
  }

 private:
  GroupEnded nonsense_from(Rank rank) const {
    return {membership_.name_of(rank) + " sent what made no sense", false};
  }

  const ClusterConfig& config_;
  PeerTransport& transport_;
  const Membership& membership_;
  std::shared_ptr<Group> group_;
  std::uint64_t round_ = 0;
};

}  // namespace hopd::daemon
