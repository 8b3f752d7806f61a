#pragma once

#include <csignal>

#include "tests/end_to_end/fixture.h"

namespace hopd::test {

using bench::cluster_status;
using bench::peers_up;
using bench::operator-;

// The suite runs over ZeroMQ, and on a GPU over NCCL.
class InACluster : public InEachMode {
 protected:
  static bool uses_nccl() { return GetParam().needs_gpu; }

  // For tests that leave it as they found it, but for its graphs.
  static PrivateCluster& cluster_of(int ranks) {
    return shared_cluster(ranks, config(), transport());
  }

  static Graph load_split(const Client& client, const Edges& edges, Partitioning partition,
                          const std::string& name = "g") {
    return client.load(name, {edges.sources, edges.targets, edges.num_nodes},
                       {.overwrite = true, .partition = std::move(partition)});
  }

  static Sample draw(const Graph& graph, const Ids& seeds, const Ids& fanouts) {
    return contents(
        graph.sample(seeds, {.fanouts = fanouts, .edge_ids = true, .seed = 7, .device = device()}));
  }

  // The same, from a CPU daemon on its own.
  static Sample draw_alone(const Edges& edges, const Ids& seeds, const Ids& fanouts) {
    const Graph graph = load(shared_daemon(kCpu.config).connect(), edges, "alone");
    return contents(graph.sample(seeds, {.fanouts = fanouts, .edge_ids = true, .seed = 7}));
  }

  static void expect_remote_work(const Traffic& traffic) {
    EXPECT_GT(traffic.remote_rows, 0);
    EXPECT_GT(uses_nccl() ? traffic.nccl_bytes : traffic.zeromq_bytes, 0);
    EXPECT_EQ(uses_nccl() ? traffic.zeromq_bytes : traffic.nccl_bytes, 0);
  }
};

}  // namespace hopd::test
