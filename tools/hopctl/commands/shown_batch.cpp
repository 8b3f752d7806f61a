#include "tools/hopctl/commands/shown_batch.h"

#include <fmt/format.h>

#include "tools/hopctl/commands/own_ids.h"
#include "tools/hopctl/commands/terminal.h"

namespace hopd::hopctl {

const SampledNodes& ShownBatch::nodes_of(const std::string& type) const {
  return type.empty() ? batch_ : batch_.node_types.at(type);
}

const SampledEdges& ShownBatch::edges_of(const std::string& relation) const {
  return relation.empty() ? batch_ : batch_.relations.at(relation);
}

template <class Field>
Json ShownBatch::by_type(Field field) const {
  Json json;
  for (const NodeTypeInfo& type : graph_.info().node_types) {
    (type.name.empty() ? json : json[type.name]) = field(nodes_of(type.name), type.name);
  }
  return json;
}

template <class Field>
Json ShownBatch::by_relation(Field field) const {
  Json json;
  for (const RelationInfo& relation : graph_.info().relations) {
    (relation.name.empty() ? json : json[relation.name]) = field(edges_of(relation.name));
  }
  return json;
}

Json ShownBatch::arrays_json() const {
  return {{"node", by_type([&](const auto& nodes, const auto& type) {
             return ids_json(graph_, nodes.node.to_vector(), type);
           })},
          {"row", by_relation([](const auto& edges) { return edges.row.to_vector(); })},
          {"col", by_relation([](const auto& edges) { return edges.col.to_vector(); })},
          {"edge", by_relation([](const auto& edges) { return edges.edge.to_vector(); })}};
}

Json ShownBatch::sample_json(bool disjoint) const {
  Json json = arrays_json();
  json["num_sampled_nodes"] =
      by_type([](const auto& nodes, const auto& /*type*/) { return nodes.num_sampled_nodes; });
  json["num_sampled_edges"] =
      by_relation([](const auto& edges) { return edges.num_sampled_edges; });
  if (disjoint)
    json["batch"] =
        by_type([](const auto& nodes, const auto& /*type*/) { return nodes.batch.to_vector(); });
  json["seed"] = batch_.seed;
  return json;
}

Json ShownBatch::links_json() const {
  return {{"link_sources", batch_.links.sources},
          {"link_targets", batch_.links.targets},
          {"positives", batch_.links.positives}};
}

std::string ShownBatch::id_text(const std::string& type, std::int64_t node) const {
  return (type.empty() ? "" : type + ":") + graph_.to_ids({node}, type)[0];
}

std::string ShownBatch::totals_text() const {
  std::size_t nodes = 0;
  std::size_t edges = 0;
  for (const NodeTypeInfo& type : graph_.info().node_types)
    nodes += nodes_of(type.name).node.size();
  for (const RelationInfo& relation : graph_.info().relations)
    edges += edges_of(relation.name).row.size();
  return fmt::format("{} nodes, {} edges", with_commas(nodes), with_commas(edges));
}

std::string ShownBatch::hops_text() const {
  const GraphInfo& info = graph_.info();
  Table table("lrr");
  table.add({"HOP", "NEW NODES", "EDGES"});
  for (std::size_t hop = 0; hop < nodes_of(info.node_types[0].name).num_sampled_nodes.size();
       ++hop) {
    std::int64_t nodes = 0;
    for (const NodeTypeInfo& type : info.node_types)
      nodes += nodes_of(type.name).num_sampled_nodes[hop];
    if (hop == 0) {
      table.add({"seeds", with_commas(nodes)});
      continue;
    }
    std::int64_t edges = 0;
    for (const RelationInfo& each : info.relations)
      edges += edges_of(each.name).num_sampled_edges[hop - 1];
    table.add({std::to_string(hop), with_commas(nodes), with_commas(edges)});
  }
  return table.text();
}

std::string ShownBatch::edges_text() const {
  Table table("rrrl");
  table.add({"SOURCE", "TARGET", "EDGE", graph_.info().is_typed() ? "RELATION" : ""});
  std::size_t total = 0;
  for (const RelationInfo& relation : graph_.info().relations) {
    const SampledEdges& edges = edges_of(relation.name);
    const std::size_t room = kRowsShown - std::min(total, kRowsShown);
    total += edges.row.size();
    if (room == 0 || edges.row.empty()) continue;
    const std::vector<std::int64_t> sources = nodes_of(relation.source_type).node.to_vector();
    const std::vector<std::int64_t> targets = nodes_of(relation.target_type).node.to_vector();
    const std::vector<std::int64_t> row = edges.row.to_vector();
    const std::vector<std::int64_t> col = edges.col.to_vector();
    const std::vector<std::int64_t> edge = edges.edge.to_vector();
    for (std::size_t i = 0; i < std::min(row.size(), room); ++i) {
      table.add({id_text(relation.source_type, sources[row[i]]),
                 id_text(relation.target_type, targets[col[i]]), std::to_string(edge[i]),
                 relation.name});
    }
  }
  return total == 0 ? "" : "\n" + table.text() + rest_text(total);
}

std::string ShownBatch::sample_text() const {
  return fmt::format("{}, drawn with --seed {}\n\n{}{}", totals_text(), batch_.seed, hops_text(),
                     edges_text());
}

std::string ShownBatch::links_text(const RelationInfo& relation) const {
  const std::vector<std::int64_t> from = nodes_of(relation.source_type).node.to_vector();
  const std::vector<std::int64_t> to = nodes_of(relation.target_type).node.to_vector();
  const auto& [sources, targets, positives] = batch_.links;
  Table table("rrl");
  table.add({"SOURCE", "TARGET", "LINK"});
  for (std::size_t i = 0; i < std::min(targets.size(), kRowsShown); ++i) {
    table.add({id_text(relation.source_type, from[sources[i % sources.size()]]),
               id_text(relation.target_type, to[targets[i]]),
               i < positives ? "positive" : "negative"});
  }
  return "\n" + table.text() + rest_text(targets.size());
}

}  // namespace hopd::hopctl
