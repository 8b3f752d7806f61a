#pragma once

#include <deque>

#include "tools/bench/processes/private_daemon.h"

namespace hopd::bench {

// Private daemons that are the ranks of one cluster, on loopback.
class PrivateCluster {
 public:
  // `config` is TOML for every rank, and `cluster_config` more lines for its [cluster] table.
  // Returns once all are up.
  PrivateCluster(int ranks, std::string config, const std::string& cluster_config = "");

  int ranks() const { return static_cast<int>(daemons_.size()); }
  PrivateDaemon& operator[](int rank) { return daemons_[rank]; }
  const std::string& cluster_table(int rank) const { return tables_[rank]; }

  // Call this only after the rank's daemon has ended. It does not wait for the peers.
  void restart(int rank) { daemons_[rank].start(config_ + tables_[rank]); }
  void wait_until_all_are_up() const;

  // Summed over the ranks.
  Traffic traffic() const;

 private:
  std::string config_;
  std::vector<std::string> tables_;
  std::deque<PrivateDaemon> daemons_;
};

int peers_up(const Client& client);

// Returns an empty status if the daemon is in no cluster.
ClusterStatus cluster_status(const Client& client);

Traffic operator-(Traffic later, const Traffic& earlier);

}  // namespace hopd::bench
