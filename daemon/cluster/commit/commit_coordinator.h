#pragma once

#include <map>

#include "daemon/cluster/transport/peer_message.h"

namespace hopd::daemon {

// Rank 0's decisions. Each gives the manifest that follows `now`, or throws hopd::Error; nothing
// counts until that is stored. One thread uses it.
class CommitCoordinator {
 public:
  // The new manifest's serial is the load's ticket. Nothing if the caller should ask again later.
  std::optional<peers::ManifestT> open(const peers::ManifestT& now, const peers::OpenT& request);
  peers::ManifestT commit(const peers::ManifestT& now, const peers::CommitT& request);
  static peers::ManifestT drop(const peers::ManifestT& now, const std::string& name);

  // A load that is staging cannot be expected to show progress.
  void keep_alive(std::uint64_t ticket, bool staging);
  void abandon(std::uint64_t ticket) { loads_.erase(ticket); }
  void abandon_all() { loads_.clear(); }

  // Without the loads that were abandoned, or that an earlier run opened. Nothing if there is none.
  std::optional<peers::ManifestT> tidied(const peers::ManifestT& now) const;

 private:
  struct OpenLoad {
    std::string name;
    std::uint64_t content;
    Clock::time_point stalls_at;
  };

  std::map<std::uint64_t, OpenLoad> loads_;
};

}  // namespace hopd::daemon
