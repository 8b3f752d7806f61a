#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <stdexcept>

#include "daemon/cluster/transport/peer_message.h"

namespace hopd::daemon {

// Why a group ended. It reads like "rank 2 (b:7400) was lost".
struct GroupEnded : std::runtime_error {
  GroupEnded(const std::string& why, bool past_deadline)
      : std::runtime_error(why), expired(past_deadline) {}

  bool expired;  // A round passed its deadline, so trying again may take as long.
};

// The ranks that run rounds together under one epoch, and the messages that they have sent to this
// rank. A group is never repaired: after any fault a new one is formed. Any thread may use it.
class Group {
 public:
  Group(std::uint64_t epoch, peers::FormT form) : epoch_(epoch), form_(std::move(form)) {}

  std::uint64_t epoch() const { return epoch_; }
  RankSet members() const { return form_.members; }
  bool uses_nccl() const { return !form_.nccl_id.empty(); }
  const std::vector<std::uint8_t>& nccl_id() const { return form_.nccl_id; }

  // Rows have a queue of their own, since they may arrive during later rounds.
  enum class Queue : std::uint8_t { rounds, rows };

  void post(Rank from, PeerMessage message);
  bool has_round_messages() const;

  // Returns nothing at the deadline. Throws GroupEnded if none is queued and the group has ended.
  std::optional<PeerMessage> take(Queue queue, Rank from, Clock::time_point deadline);

  void end(const GroupEnded& why);
  void throw_if_ended() const;

 private:
  std::uint64_t epoch_;
  peers::FormT form_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::pair<Queue, Rank>, std::deque<PeerMessage>> inbox_;
  std::optional<GroupEnded> ended_;
};

}  // namespace hopd::daemon
