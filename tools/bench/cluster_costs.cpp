#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <iostream>

#include "libclient/import/formats/read_graph.h"
#include "libclient/partition/partition.h"
#include "tools/bench/modes.h"
#include "tools/bench/processes/private_cluster.h"
#include "tools/bench/workload.h"

namespace hopd::bench {
namespace {

constexpr std::size_t kBatchesARank = 16;

double ratio(std::uint64_t part, std::uint64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

import::GraphFile graph_for(const Settings& settings) {
  if (!settings.graph.empty()) return import::read_graph({{settings.graph}}, {});
  const GeneratedEdges edges = generate_edges(settings.nodes);
  import::GraphFile file = import::GraphFile::plain();
  file.types[0].num_nodes = settings.nodes;
  file.relations[0].sources.assign(edges.sources.begin(), edges.sources.end());
  file.relations[0].targets.assign(edges.targets.begin(), edges.targets.end());
  return file;
}

Stream stream_from(const Graph& graph, const std::vector<std::int64_t>& seeds, bool edge_ids) {
  return graph.stream(seeds, {.fanouts = JobShape().fanouts, .edge_ids = edge_ids, .seed = 1},
                      {.batch_size = JobShape().seeds});
}

// All ranks sample at once from their own nodes. Each rank's first batch must match `whole`'s.
void sample_everywhere(PrivateCluster& cluster, const Graph& whole, bool edge_ids) {
  const auto sample = [&](int rank) {
    const Graph graph = cluster[rank].connect().graph(kGraphName);
    std::vector<std::int64_t> seeds = graph.partition_book().nodes_on(rank);
    std::shuffle(seeds.begin(), seeds.end(), std::mt19937_64(1));
    seeds.resize(std::min(seeds.size(), kBatchesARank * JobShape().seeds));
    std::optional<Batch> expected = stream_from(whole, seeds, edge_ids).next();
    for (const Batch& batch : stream_from(graph, seeds, edge_ids)) {
      for (const auto array :
           std::array<Array Batch::*, 4>{&Batch::node, &Batch::row, &Batch::col, &Batch::edge}) {
        if (!expected || std::ranges::equal(batch.*array, (*expected).*array)) continue;
        throw std::runtime_error("a cluster's sample differs from a lone daemon's");
      }
      expected.reset();
    }
  };
  std::vector<std::future<void>> trainers(cluster.ranks());
  for (int rank = 0; rank < cluster.ranks(); ++rank) {
    trainers[rank] = std::async(std::launch::async, sample, rank);
  }
  for (std::future<void>& trainer : trainers) trainer.get();
}

Json costs_of(PrivateCluster& cluster, const GraphInfo& parts, const Graph& whole) {
  const auto traffic_of = [&](bool edge_ids) {
    const Traffic before = cluster.traffic();
    sample_everywhere(cluster, whole, edge_ids);
    return cluster.traffic() - before;
  };
  const auto bytes_an_edge = [](const Traffic& each) {
    return ratio(each.count_bytes + each.nccl_bytes + each.zeromq_bytes, each.remote_edges);
  };
  const Traffic plain = traffic_of(false);
  const Traffic with_ids = traffic_of(true);
  std::uint64_t cut = 0;
  for (const Part& part : parts.parts) cut += part.cut_edges;
  const Part largest = std::ranges::max(parts.parts, {}, &Part::host_bytes);
  return {{"largest_part", ratio(largest.host_bytes, whole.info().host_bytes)},
          {"edge_cut", ratio(cut, parts.num_edges)},
          {"remote_share", ratio(plain.remote_rows, plain.rows)},
          {"exchanges_a_hop", ratio(plain.exchanges, plain.rounds)},
          {"bytes_a_remote_edge", bytes_an_edge(plain)},
          {"bytes_a_remote_edge_with_ids", bytes_an_edge(with_ids)},
          {"rows", plain.rows},
          {"remote_edges", plain.remote_edges},
          {"nccl_bytes", plain.nccl_bytes},
          {"zeromq_bytes", plain.zeromq_bytes}};
}

}  // namespace

Json measure_cluster(const Settings& settings) {
  const import::GraphFile file = graph_for(settings);
  const std::string config = fmt::format("device = '{}'", settings.device);
  const PrivateDaemon alone("device = 'cpu'");
  const Graph whole = file.load(alone.connect(), kGraphName, {});
  PrivateCluster cluster(settings.ranks, config);
  const Client client = cluster[0].connect();

  Json rows = Json::array();
  for (const std::string method : {"range", "hash", "metis", "hotness"}) {
    if (settings.graph.empty() && method != "range" && method != "hash") continue;
    for (const int percent : {0, 5, 20}) {
      std::cerr << fmt::format("{}, {}% copied\n", method, percent);
      const partition::Plan plan =
          partition::plan(file, {}, {method, protocol::Amount::percent(percent)}, settings.ranks);
      const auto start = Clock::now();
      const GraphInfo parts =
          file.load(client, kGraphName, {.overwrite = true, .partition = plan.view()}).info();
      Json row{{"partition", method},
               {"copied_percent", percent},
               {"load_seconds", seconds_since(start)}};
      row.update(costs_of(cluster, parts, whole));
      rows.push_back(row);
    }
  }
  return {{"ranks", settings.ranks},
          {"transport", cluster_status(client).transport},
          {"nodes", whole.num_nodes()},
          {"edges", whole.num_edges()},
          {"partitions", rows}};
}

std::string report_cluster(const Json& figures) {
  std::string text = fmt::format(
      "{} ranks over {}; {} nodes, {} edges\n\n"
      "partition  copied  largest part  edge cut  remote rows  exchanges a hop  bytes a remote edge"
      "  with ids\n",
      figures["ranks"].dump(), figures["transport"].get<std::string>(), figures["nodes"].dump(),
      figures["edges"].dump());
  for (const Json& row : figures["partitions"]) {
    const auto figure = [&](const char* key) { return row[key].get<double>(); };
    text += fmt::format("{:<9}{:>7.0f}%{:>13.1f}%{:>9.1f}%{:>12.1f}%{:>17.2f}{:>21.2f}{:>10.2f}\n",
                        row["partition"].get<std::string>(), figure("copied_percent"),
                        100 * figure("largest_part"), 100 * figure("edge_cut"),
                        100 * figure("remote_share"), figure("exchanges_a_hop"),
                        figure("bytes_a_remote_edge"), figure("bytes_a_remote_edge_with_ids"));
  }
  return text;
}

}  // namespace hopd::bench
