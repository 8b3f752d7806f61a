#include "daemon/cluster/membership/group.h"

#include <algorithm>

namespace hopd::daemon {

void Group::post(Rank from, Letter letter) {
  const std::lock_guard lock(mutex_);
  mail_[from].push_back(std::move(letter));
  changed_.notify_all();
}

bool Group::has_mail() const {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(mail_, [](const auto& box) { return !box.second.empty(); });
}

std::optional<Letter> Group::take(Rank from, Clock::time_point deadline) {
  std::unique_lock lock(mutex_);
  std::deque<Letter>& box = mail_[from];
  changed_.wait_until(lock, deadline, [&] { return !box.empty() || ended_; });
  if (box.empty() && ended_) throw GroupEnded(*ended_);
  if (box.empty()) return std::nullopt;
  Letter letter = std::move(box.front());
  box.pop_front();
  return letter;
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
