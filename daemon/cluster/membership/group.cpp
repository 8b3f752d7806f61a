#include "daemon/cluster/membership/group.h"

#include <algorithm>

namespace hopd::daemon {

void Group::post(Rank from, PeerMessage message) {
  const std::lock_guard lock(mutex_);
  const Queue queue = message.body.type == peers::Body::Rows ? Queue::rows : Queue::rounds;
  inbox_[{queue, from}].push_back(std::move(message));
  changed_.notify_all();
}

bool Group::has_round_messages() const {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(inbox_, [](const auto& box) {
    return box.first.first == Queue::rounds && !box.second.empty();
  });
}

std::optional<PeerMessage> Group::take(Queue queue, Rank from, Clock::time_point deadline) {
  std::unique_lock lock(mutex_);
  std::deque<PeerMessage>& box = inbox_[{queue, from}];
  changed_.wait_until(lock, deadline, [&] { return !box.empty() || ended_; });
  if (box.empty() && ended_) throw GroupEnded(*ended_);
  if (box.empty()) return std::nullopt;
  PeerMessage message = std::move(box.front());
  box.pop_front();
  return message;
}

void Group::end(const GroupEnded& why) {
  const std::lock_guard lock(mutex_);
  if (!ended_) ended_ = why;
  changed_.notify_all();
}

void Group::throw_if_ended() const {
  const std::lock_guard lock(mutex_);
  if (ended_) throw GroupEnded(*ended_);
}

}  // namespace hopd::daemon
