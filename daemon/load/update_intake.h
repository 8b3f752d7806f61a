#pragma once

#include "daemon/load/update_target.h"

namespace hopd::daemon {

// The updates that clients are sending. Like the Loader, it acts on each piece as it comes, so a
// client that stops holds up no one. One thread uses it.
class UpdateIntake {
 public:
  explicit UpdateIntake(UpdateTarget& target) : target_(target) {}

  // After the last piece it returns the new version. A piece that throws ends its update.
  GraphPtr add(std::uint64_t client, User user, const wire::UpdatePiece& piece);

  void abandon(std::uint64_t client, std::uint64_t handle) { updates_.erase({client, handle}); }
  void abandon_all(std::uint64_t client) {
    updates_.erase(updates_.lower_bound({client, 0}), updates_.lower_bound({client + 1, 0}));
  }

 private:
  UpdateTarget& target_;
  std::map<std::pair<std::uint64_t, std::uint64_t>, std::unique_ptr<UpdateTransaction>> updates_;
};

}  // namespace hopd::daemon
