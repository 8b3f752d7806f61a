#pragma once

#include <map>

#include "daemon/cluster/transport/environment.h"

namespace hopd::daemon {

// Makes rank 0's decisions on loads, updates and drops. Each returns the manifest that follows
// `now`, or throws hopd::Error. A decision takes effect only once its manifest is stored. One
// thread uses it.
class CommitCoordinator {
 public:
  explicit CommitCoordinator(const Environment& environment) : environment_(environment) {}

  // The new manifest's serial is the load's ticket. Returns nothing if the caller must retry later.
  std::optional<peers::ManifestT> open(const peers::ManifestT& now, const peers::OpenT& request);
  peers::ManifestT commit(const peers::ManifestT& now, const peers::CommitT& request);
  static peers::ManifestT drop(const peers::ManifestT& now, const std::string& name);

  // Postpones the time at which the load counts as stalled. A load that is staging never stalls.
  void keep_alive(std::uint64_t ticket, bool staging);
  void abandon(std::uint64_t ticket) { loads_.erase(ticket); }
  void abandon_update(std::uint64_t transfer);
  void abandon_all() { loads_.clear(); }

  // Removes pending loads that were abandoned or that predate a restart. Returns nothing if none.
  std::optional<peers::ManifestT> tidied(const peers::ManifestT& now) const;

 private:
  struct OpenLoad {
    std::string name;
    std::uint64_t content;  // For an update, its transfer.
    Clock::time_point stalls_at;
    bool is_update;
  };

  const Environment& environment_;
  std::map<std::uint64_t, OpenLoad> loads_;
};

}  // namespace hopd::daemon
