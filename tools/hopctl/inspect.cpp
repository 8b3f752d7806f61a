// hopctl list, info and drop.
#include <fmt/format.h>

#include "libclient/protocol/text.h"
#include "tools/hopctl/commands.h"
#include "tools/hopctl/terminal.h"

namespace hopd::hopctl {
namespace {

using protocol::byte_size;
using report::balance_of;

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

std::string attribute_text(const AttributeInfo& each) {
  return fmt::format("{}: {} [{}]", each.name, name_of(each.dtype), fmt::join(each.shape, ", "));
}

std::string info_text(const GraphInfo& graph) {
  Table table("ll");
  table.add({"name", graph.name});
  table.add({"version", report::version_text(graph)});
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
  if (!graph.weight_attr.empty()) table.add({"weights", graph.weight_attr});
  if (!graph.time_attr.empty()) table.add({"times", graph.time_attr});
  for (const std::string& name : graph.splits) table.add({"split", name});
  table.add({"host", byte_size(graph.host_bytes) + " shared"});
  for (const Placement& each : graph.placements) table.add({each.device, placement_text(each)});
  if (!graph.parts.empty()) {
    table.add({"partition", fmt::format("{}, on {} ranks", graph.partitioner, graph.parts.size())});
    table.add(
        {"balance", fmt::format("the largest part has {:.2f} times an even share of the "
                                "nodes, and {:.2f} of the edges",
                                balance_of(graph, &Part::nodes), balance_of(graph, &Part::edges))});
    table.add({"edge cut", fmt::format("{:.1f}%", 100 * report::share_of(report::cut_edges(graph),
                                                                         graph.num_edges))});
  }
  return table.text() + parts_text(graph);
}

}  // namespace

Report list(const Client& client) {
  const std::vector<GraphInfo> graphs = client.list();
  return {[=] {
            Json json = Json::array();
            for (const GraphInfo& graph : graphs) json.push_back(report::to_json(graph));
            return json;
          },
          [=] { return list_text(graphs); }};
}

Report info(const Client& client, const std::string& name) {
  const GraphInfo graph = client.graph(name).info();
  return {[=] { return report::to_json(graph); }, [=] { return info_text(graph); }};
}

Report drop(const Client& client, const std::string& name) {
  client.drop(name);
  return {[=] { return Json{{"dropped", name}}; }, [=] { return "dropped " + name + "\n"; }};
}

}  // namespace hopd::hopctl
