// hopctl sample, links and subgraph.
#include <fmt/format.h>

#include <unordered_set>

#include "libclient/protocol/text.h"
#include "tools/hopctl/commands.h"
#include "tools/hopctl/terminal.h"

namespace hopd::hopctl {
namespace {

constexpr std::size_t kEdgesShown = 40;

Json arrays_json(const Graph& graph, const Batch& batch) {
  return {{"node", ids_json(graph, batch.node.to_vector())},
          {"row", batch.row.to_vector()},
          {"col", batch.col.to_vector()},
          {"edge", batch.edge.to_vector()}};
}

std::string edges_text(const Graph& graph, const Batch& batch) {
  if (batch.row.empty()) return "";
  const std::vector<std::int64_t> nodes = batch.node.to_vector();
  const std::vector<std::int64_t> row = batch.row.to_vector();
  const std::vector<std::int64_t> col = batch.col.to_vector();
  const std::vector<std::int64_t> edge = batch.edge.to_vector();
  Table table("rrr");
  table.add({"SOURCE", "TARGET", "EDGE"});
  for (std::size_t i = 0; i < std::min(row.size(), kEdgesShown); ++i) {
    const std::vector<std::string> ends = graph.to_ids({nodes[row[i]], nodes[col[i]]});
    table.add({ends[0], ends[1], std::to_string(edge[i])});
  }
  const std::string rest = row.size() > kEdgesShown
                               ? fmt::format("and {} more; --json prints them all\n",
                                             with_commas(row.size() - kEdgesShown))
                               : "";
  return "\n" + table.text() + rest;
}

std::string totals_text(const Batch& batch) {
  return fmt::format("{} nodes, {} edges", with_commas(batch.node.size()),
                     with_commas(batch.row.size()));
}

std::string hops_text(const Batch& batch) {
  Table table("lrr");
  table.add({"HOP", "NEW NODES", "EDGES"});
  table.add({"seeds", with_commas(batch.num_sampled_nodes[0])});
  for (std::size_t hop = 1; hop < batch.num_sampled_nodes.size(); ++hop) {
    table.add({std::to_string(hop), with_commas(batch.num_sampled_nodes[hop]),
               with_commas(batch.num_sampled_edges[hop - 1])});
  }
  return table.text();
}

void complete_options(SampleCommand& command, const GraphInfo& graph) {
  command.options.edge_ids = true;
  if (!command.seed_times) return;
  if (command.seed_times->has_dates() && !graph.time_attr.empty() && !graph.times_are_dates) {
    throw Error(ErrorCode::invalid_argument,
                fmt::format("the seed times are dates, but those of graph '{}' are numbers of no "
                            "known unit. Give numbers like them.",
                            graph.name));
  }
  command.options.seed_times = std::move(*command.seed_times).take();
}

Json sample_json(const Graph& graph, const Batch& batch, const SampleOptions& options) {
  Json json = arrays_json(graph, batch);
  json["num_sampled_nodes"] = batch.num_sampled_nodes;
  json["num_sampled_edges"] = batch.num_sampled_edges;
  if (options.disjoint || options.seed_times) json["batch"] = batch.batch.to_vector();
  json["seed"] = batch.seed;
  return json;
}

std::string sample_text(const Graph& graph, const Batch& batch) {
  return fmt::format("{}, drawn with --seed {}\n\n{}{}", totals_text(batch), batch.seed,
                     hops_text(batch), edges_text(graph, batch));
}

std::string links_text(const Graph& graph, const Batch& batch) {
  const std::vector<std::int64_t> nodes = batch.node.to_vector();
  const auto& [sources, targets, positives] = batch.links;
  Table table("rrl");
  table.add({"SOURCE", "TARGET", "LINK"});
  for (std::size_t i = 0; i < std::min(targets.size(), kEdgesShown); ++i) {
    const std::vector<std::string> ends =
        graph.to_ids({nodes[sources[i % sources.size()]], nodes[targets[i]]});
    table.add({ends[0], ends[1], i < positives ? "positive" : "negative"});
  }
  return "\n" + table.text();
}

}  // namespace

Json ids_json(const Graph& graph, const std::vector<std::int64_t>& nodes) {
  return graph.info().mapped_ids ? Json(graph.to_ids(nodes)) : Json(nodes);
}

Report sample(const Client& client, SampleCommand command) {
  const Graph graph = client.graph(command.name);
  complete_options(command, graph.info());
  const Batch batch = graph.sample(graph.to_index(command.nodes), command.options);
  return {[=] { return sample_json(graph, batch, command.options); },
          [=] { return sample_text(graph, batch); }};
}

Report links(const Client& client, SampleCommand command) {
  const Graph graph = client.graph(command.name);
  complete_options(command, graph.info());
  const Batch batch =
      graph.sample_links(graph.to_index(command.nodes), graph.to_index(command.targets),
                         command.options, command.links);
  return {[=] {
            Json json = sample_json(graph, batch, command.options);
            json["link_sources"] = batch.links.sources;
            json["link_targets"] = batch.links.targets;
            json["positives"] = batch.links.positives;
            return json;
          },
          [=] { return sample_text(graph, batch) + links_text(graph, batch); }};
}

Report subgraph(const Client& client, const SampleCommand& command) {
  // The daemon would refuse this too, but could name only the index.
  std::unordered_set<std::string_view> seen;
  for (const std::string& node : command.nodes) {
    if (seen.insert(node).second) continue;
    throw Error(ErrorCode::invalid_argument,
                fmt::format("node {} is given twice. Name each node once.", protocol::quote(node)));
  }
  const Graph graph = client.graph(command.name);
  const Batch batch = graph.subgraph(graph.to_index(command.nodes),
                                     {.edge_ids = true, .device = command.options.device});
  return {[=] { return arrays_json(graph, batch); },
          [=] { return totals_text(batch) + "\n" + edges_text(graph, batch); }};
}

}  // namespace hopd::hopctl
