#include "libclient/load/load.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "libclient/protocol/text.h"
#include "libclient/report/report.h"

namespace hopd::load {
namespace {

void warn_of_imbalance(const GraphInfo& graph, import::Remarks& remarks) {
  constexpr double kMostBalance = 1.25;
  constexpr std::int64_t kTooFewToMatter = 1000;
  if (graph.num_edges < kTooFewToMatter) return;
  for (const auto& [count, what] : {std::pair(&Part::edges, "edges"), {&Part::nodes, "nodes"}}) {
    const double balance = report::balance_of(graph, count);
    if (balance <= kMostBalance) continue;
    const double even = 100.0 / static_cast<double>(graph.parts.size());
    remarks.warnings.push_back(fmt::format(
        "the partition is imbalanced: rank {} has {:.0f}% of the {}, where {:.0f}% would "
        "be even. {}",
        std::ranges::max_element(graph.parts, {}, count) - graph.parts.begin(), balance * even,
        what, even,
        graph.partitioner == "hash" ? "A node's edges are never split"
                                    : "`partition hash` usually balances better"_marked));
    return;
  }
}

void remark_on_storage(const GraphInfo& graph, import::Remarks& remarks) {
  for (const Placement& placement : graph.placements) {
    if (placement.pinned_bytes == 0) continue;
    remarks.warnings.push_back(fmt::format(
        "{} has no room on {} for now, and is read from pinned host memory. Once the graph is "
        "sampled, it takes the room of idle ones",
        protocol::byte_size(placement.pinned_bytes), placement.device));
  }
  for (const auto& [name, attribute] : report::attributes_of(graph)) {
    if (attribute.stored_as) {
      remarks.notes.push_back(fmt::format(
          "{} is stored as {}, which changed no value by more than {:.3g}", protocol::quote(name),
          name_of(*attribute.stored_as), attribute.largest_error));
    }
    if (attribute.tiers.disk_only_bytes == 0) continue;
    remarks.warnings.push_back(fmt::format(
        "{} has no room in memory, and its {} are read from disk. For speed, raise "
        "memory.host_graphs, or narrow it with `store`"_marked,
        protocol::quote(name),
        protocol::byte_size(attribute.tiers.disk_only_bytes + attribute.tiers.host_bytes)));
  }
}

}  // namespace

import::GraphFile read_edges(const std::vector<import::RelationSource>& sources,
                             const std::map<std::string, std::uint64_t>& counts,
                             import::ReadOptions options) {
  if (!sources.at(0).relation.empty()) return import::read_relations(sources, options, counts);
  if (!options.by_relation.empty()) {
    throw Error(
        ErrorCode::invalid_argument,
        "a column is named for one relation. Give each relation's edges with `relation`."_marked);
  }
  if (counts.contains("")) options.num_nodes = counts.at("");
  return import::read_graph(sources[0].source, options);
}

void check_partitioner(const partition::Request& request) {
  std::error_code unreadable;
  if (!request.names_a_file() || std::filesystem::exists(request.method, unreadable)) return;
  throw Error(ErrorCode::bad_file,
              fmt::format("there is no partitioner or file {}. Give `partition` range, hash, "
                          "metis, hotness, or a file of one rank a line."_marked,
                          protocol::quote(request.method)));
}

Graph send(const Client& client, const std::string& name, import::GraphFile& graph,
           LoadOptions options, const partition::Request& partition, import::Remarks& remarks) {
  if (partition.reads_edges()) graph.own_ends();
  const partition::Plan plan = partition::plan(graph, options, partition, client.num_ranks());
  if (!partition.method.empty()) options.partition = plan.view();
  options.partition.replicas = partition.replicas;
  Graph loaded = graph.load(client, name, options);
  remark_on_storage(loaded.info(), remarks);
  warn_of_imbalance(loaded.info(), remarks);
  if (client.num_ranks() == 1 && (!partition.method.empty() || partition.replicas > 1))
    remarks.notes.emplace_back("this daemon has no peers, so it holds the whole graph");
  return loaded;
}

}  // namespace hopd::load
