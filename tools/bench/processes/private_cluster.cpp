#include "tools/bench/processes/private_cluster.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <random>
#include <thread>

#include "libclient/protocol/cluster/cluster_files.h"

namespace hopd::bench {
namespace {

constexpr std::array kCounters{&Traffic::hops,         &Traffic::rows,
                               &Traffic::remote_rows,  &Traffic::remote_edges,
                               &Traffic::rounds,       &Traffic::exchanges,
                               &Traffic::count_bytes,  &Traffic::nccl_bytes,
                               &Traffic::zeromq_bytes, &Traffic::remote_attribute_bytes};

// The ports lie below the kernel's ephemeral range, so that no outgoing connection takes one while
// its rank restarts.
std::vector<protocol::Address> free_addresses(int count) {
  std::random_device entropy;
  std::vector<shm::Descriptor> held;
  std::vector<protocol::Address> addresses;
  while (std::ssize(addresses) < count) {
    const auto port = std::uniform_int_distribution<std::uint16_t>(15'000, 30'000)(entropy);
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    const int fd = held.emplace_back(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)).get();
    if (bind(fd, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) {
      addresses.push_back({"127.0.0.1", port});
    } else if (errno != EADDRINUSE) {
      shm::throw_errno("looking for a free port");
    }
  }
  return addresses;
}

}  // namespace

PrivateCluster::PrivateCluster(int ranks, std::string config, const std::string& cluster_config)
    : config_(std::move(config) + '\n'),
      tables_(protocol::cluster_settings(free_addresses(ranks))) {
  for (std::string& table : tables_) daemons_.emplace_back(config_ + (table += cluster_config));
  wait_until_all_are_up();
}

void PrivateCluster::wait_until_all_are_up() const {
  const auto deadline = std::chrono::steady_clock::now() + 2 * Child::kPatience;
  for (const PrivateDaemon& daemon : daemons_) {
    for (const Client client = daemon.connect(); peers_up(client) < ranks();) {
      if (std::chrono::steady_clock::now() > deadline) {
        throw std::runtime_error("the cluster's ranks did not all come up");
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
  }
}

Traffic PrivateCluster::traffic() const {
  Traffic sum;
  for (const PrivateDaemon& daemon : daemons_) {
    const Traffic traffic = cluster_status(daemon.connect()).traffic;
    for (const auto counter : kCounters) sum.*counter += traffic.*counter;
  }
  return sum;
}

ClusterStatus cluster_status(const Client& client) {
  return client.status().cluster.value_or(ClusterStatus{});
}

int peers_up(const Client& client) {
  return static_cast<int>(std::ranges::count_if(cluster_status(client).peers, &PeerStatus::up));
}

Traffic operator-(Traffic later, const Traffic& earlier) {
  for (const auto counter : kCounters) later.*counter -= earlier.*counter;
  return later;
}

}  // namespace hopd::bench
