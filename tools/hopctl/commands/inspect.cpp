// hopctl list, info and drop.
#include <fmt/format.h>

#include <bit>

#include "libclient/protocol/text.h"
#include "tools/hopctl/commands/commands.h"
#include "tools/hopctl/commands/terminal.h"
#include "tools/hopctl/commands/tiers.h"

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
  std::string text =
      fmt::format("{}: {} [{}]", each.name, name_of(each.dtype), fmt::join(each.shape, ", "));
  if (each.stored_as) text += fmt::format(", stored as {}", name_of(*each.stored_as));
  return text;
}

void add_schema(Table& table, const GraphInfo& graph) {
  const std::string indent = graph.is_typed() ? "  " : "";
  for (const NodeTypeInfo& type : graph.node_types) {
    if (graph.is_typed())
      table.add({"node type", fmt::format("{}: {} nodes", type.name, with_commas(type.num_nodes))});
    table.add({indent + "ids", type.mapped_ids ? "mapped" : "kept"});
    if (type.unused_ids > 0) table.add({indent + "unused ids", with_commas(type.unused_ids)});
    for (const AttributeInfo& each : type.attrs)
      table.add({indent + "node attribute", attribute_text(each)});
    for (const std::string& name : type.splits) table.add({indent + "split", name});
  }
  for (const RelationInfo& relation : graph.relations) {
    if (graph.is_typed())
      table.add({"relation",
                 fmt::format("{}: {} edges", relation.name, with_commas(relation.num_edges))});
    for (const AttributeInfo& each : relation.attrs)
      table.add({indent + "edge attribute", attribute_text(each)});
  }
}

// Draws a histogram of in-degrees, with the buckets 0, 1, 2-3, 4-7 and so on.
std::string degrees_text(const Graph& graph, const RelationInfo& relation) {
  constexpr std::uint64_t kWidth = 40;
  const Csc csc = graph.csc(relation.name);
  std::vector<std::uint64_t> counts;
  for (std::size_t i = 1; i < csc.offsets.size(); ++i) {
    const std::size_t row = std::bit_width<std::uint64_t>(csc.offsets[i] - csc.offsets[i - 1]);
    counts.resize(std::max(counts.size(), row + 1));
    ++counts[row];
  }
  if (counts.empty()) return "";
  const std::uint64_t most = std::ranges::max(counts);
  Table table("rrl");
  table.add({"IN-DEGREE", graph.info().parts.empty() ? "NODES" : "NODES HERE", relation.name});
  for (std::size_t row = 0; row < counts.size(); ++row) {
    const std::uint64_t end = std::uint64_t{1} << row;
    table.add({row < 2 ? std::to_string(row) : with_commas(end / 2) + "-" + with_commas(end - 1),
               with_commas(counts[row]),
               std::string((counts[row] * kWidth + most - 1) / most, '#')});
  }
  return "\n" + table.text();
}

std::string info_text(const GraphInfo& graph) {
  Table table("ll");
  table.add({"name", graph.name});
  table.add({"version", report::version_text(graph)});
  table.add({"nodes", with_commas(graph.num_nodes)});
  table.add({"edges", with_commas(graph.num_edges)});
  table.add({"max in-degree", with_commas(graph.max_in_degree)});
  add_schema(table, graph);
  if (!graph.weight_attr.empty()) table.add({"weights", graph.weight_attr});
  if (!graph.time_attr.empty()) table.add({"times", graph.time_attr});
  table.add({"loaded by", user_name(graph.loaded_by)});
  table.add({"host", byte_size(graph.host_bytes) + " shared"});
  if (graph.updates > 0)
    table.add({"updates", fmt::format("{}, with {} not yet compacted", with_commas(graph.updates),
                                      byte_size(graph.overlay_bytes))});
  for (const Placement& each : graph.placements) table.add({each.device, placement_text(each)});
  if (!graph.parts.empty()) {
    table.add({"partition", fmt::format("{}, on {} ranks", graph.partitioner, graph.parts.size())});
    if (graph.replicas > 1)
      table.add({"replicas", fmt::format("each part is on {} ranks", graph.replicas)});
    table.add(
        {"balance", fmt::format("the largest part has {:.2f} times an even share of the "
                                "nodes, and {:.2f} of the edges",
                                balance_of(graph, &Part::nodes), balance_of(graph, &Part::edges))});
    table.add({"edge cut", fmt::format("{:.1f}%", 100 * report::share_of(report::cut_edges(graph),
                                                                         graph.num_edges))});
  }
  return table.text() + parts_text(graph) + tiers_text({graph});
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
  const Graph graph = client.graph(name);
  return {[=] { return report::to_json(graph.info()); },
          [=] {
            std::string text = info_text(graph.info());
            for (const RelationInfo& each : graph.info().relations)
              text += degrees_text(graph, each);
            return text;
          }};
}

Report drop(const Client& client, const std::string& name) {
  client.drop(name);
  return {[=] { return Json{{"dropped", name}}; }, [=] { return "dropped " + name + "\n"; }};
}

}  // namespace hopd::hopctl
