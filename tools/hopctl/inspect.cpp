// hopctl list, info and drop.
#include <fmt/format.h>

#include <algorithm>

#include "libclient/protocol/text.h"
#include "tools/hopctl/commands.h"
#include "tools/hopctl/terminal.h"

namespace hopd::hopctl {
namespace {

using protocol::byte_size;

std::string placement_text(const Placement& placement) {
  std::string text = byte_size(placement.gpu_bytes) + " in GPU memory";
  if (placement.pinned_bytes > 0) text += ", " + byte_size(placement.pinned_bytes) + " pinned";
  return text;
}

std::string list_text(const std::vector<GraphInfo>& graphs) {
  if (graphs.empty()) return "no graphs; add one with 'hopctl load NAME PATH'\n";
  Table table("lrrrrr");
  table.add({"NAME", "NODES", "EDGES", "MAX IN-DEGREE", "HOST", "GPU"});
  for (const GraphInfo& graph : graphs) {
    std::uint64_t on_gpus = 0;
    for (const Placement& placement : graph.placements) on_gpus += placement.gpu_bytes;
    table.add({graph.name, with_commas(graph.num_nodes), with_commas(graph.num_edges),
               with_commas(graph.max_in_degree), byte_size(graph.host_bytes),
               graph.placements.empty() ? "-" : byte_size(on_gpus)});
  }
  return table.text();
}

std::string version_text(const GraphInfo& graph) { return fmt::format("{:016x}", graph.version); }

std::uint64_t cut_edges(const GraphInfo& graph) {
  std::uint64_t edges = 0;
  for (const Part& part : graph.parts) edges += part.cut_edges;
  return edges;
}

std::string parts_text(const GraphInfo& graph) {
  if (graph.parts.empty()) return "";
  Table table("rrrrrrrrl");
  table.add(
      {"RANK", "NODES", "EDGES", "COPIED NODES", "COPIED EDGES", "HOST", "GPU", "PINNED", "STATE"});
  for (std::size_t rank = 0; rank < graph.parts.size(); ++rank) {
    const Part& part = graph.parts[rank];
    table.add({std::to_string(rank), with_commas(part.nodes), with_commas(part.edges),
               with_commas(part.copied_nodes), with_commas(part.copied_edges),
               byte_size(part.host_bytes), byte_size(part.gpu_bytes), byte_size(part.pinned_bytes),
               part.served ? "served" : "down, or lost"});
  }
  return "\n" + table.text();
}

Json partition_json(const GraphInfo& graph) {
  if (graph.parts.empty()) return nullptr;
  Json parts = Json::array();
  for (const Part& part : graph.parts) {
    parts.push_back({{"rank", parts.size()},
                     {"nodes", part.nodes},
                     {"edges", part.edges},
                     {"cut_edges", part.cut_edges},
                     {"copied_nodes", part.copied_nodes},
                     {"copied_edges", part.copied_edges},
                     {"host_bytes", part.host_bytes},
                     {"gpu_bytes", part.gpu_bytes},
                     {"pinned_bytes", part.pinned_bytes},
                     {"served", part.served}});
  }
  return {{"method", graph.partitioner},
          {"node_balance", balance_of(graph, &Part::nodes)},
          {"edge_balance", balance_of(graph, &Part::edges)},
          {"edge_cut", share_of(cut_edges(graph), graph.num_edges)},
          {"parts", parts}};
}

std::string attribute_text(const AttributeInfo& each) {
  return fmt::format("{}: {} [{}]", each.name, name_of(each.dtype), fmt::join(each.shape, ", "));
}

Json attributes_json(const std::vector<AttributeInfo>& attributes) {
  Json json = Json::object();
  for (const AttributeInfo& each : attributes) {
    json[each.name] = {{"dtype", name_of(each.dtype)}, {"shape", each.shape}};
  }
  return json;
}

std::string info_text(const GraphInfo& graph) {
  Table table("ll");
  table.add({"name", graph.name});
  table.add({"version", version_text(graph)});
  table.add({"nodes", with_commas(graph.num_nodes)});
  table.add({"edges", with_commas(graph.num_edges)});
  table.add({"max in-degree", with_commas(graph.max_in_degree)});
  table.add({"ids", graph.mapped_ids ? "mapped" : "kept"});
  for (const AttributeInfo& each : graph.node_attrs) {
    table.add({"node attribute", attribute_text(each)});
  }
  for (const AttributeInfo& each : graph.edge_attrs) {
    table.add({"edge attribute", attribute_text(each)});
  }
  for (const std::string& name : graph.splits) table.add({"split", name});
  table.add({"host", byte_size(graph.host_bytes) + " shared"});
  for (const Placement& each : graph.placements) table.add({each.device, placement_text(each)});
  if (!graph.parts.empty()) {
    table.add({"partition", fmt::format("{}, on {} ranks", graph.partitioner, graph.parts.size())});
    table.add(
        {"balance", fmt::format("the largest part has {:.2f} times an even share of the "
                                "nodes, and {:.2f} of the edges",
                                balance_of(graph, &Part::nodes), balance_of(graph, &Part::edges))});
    table.add(
        {"edge cut", fmt::format("{:.1f}%", 100 * share_of(cut_edges(graph), graph.num_edges))});
  }
  return table.text() + parts_text(graph);
}

}  // namespace

double balance_of(const GraphInfo& graph, std::int64_t Part::* count) {
  std::int64_t total = 0;
  std::int64_t largest = 0;
  for (const Part& part : graph.parts) {
    total += part.*count;
    largest = std::max(largest, part.*count);
  }
  return total == 0 ? 1 : share_of(largest * graph.parts.size(), total);
}

Json to_json(const GraphInfo& info) {
  Json placements = Json::array();
  for (const Placement& each : info.placements) {
    placements.push_back({{"device", each.device},
                          {"gpu_bytes", each.gpu_bytes},
                          {"pinned_bytes", each.pinned_bytes}});
  }
  return {{"name", info.name},
          {"version", version_text(info)},
          {"num_nodes", info.num_nodes},
          {"num_edges", info.num_edges},
          {"max_in_degree", info.max_in_degree},
          {"ids", info.mapped_ids ? "mapped" : "kept"},
          {"node_attrs", attributes_json(info.node_attrs)},
          {"edge_attrs", attributes_json(info.edge_attrs)},
          {"splits", info.splits},
          {"host_bytes", info.host_bytes},
          {"placements", placements},
          {"partition", partition_json(info)}};
}

Report list(const Client& client) {
  const std::vector<GraphInfo> graphs = client.list();
  return {[=] {
            Json json = Json::array();
            for (const GraphInfo& graph : graphs) json.push_back(to_json(graph));
            return json;
          },
          [=] { return list_text(graphs); }};
}

Report info(const Client& client, const std::string& name) {
  const GraphInfo graph = client.graph(name).info();
  return {[=] { return to_json(graph); }, [=] { return info_text(graph); }};
}

Report drop(const Client& client, const std::string& name) {
  client.drop(name);
  return {[=] { return Json{{"dropped", name}}; }, [=] { return "dropped " + name + "\n"; }};
}

}  // namespace hopd::hopctl
