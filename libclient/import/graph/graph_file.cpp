#include "libclient/import/graph/graph_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "libclient/import/io/fault.h"
#include "libclient/protocol/checks.h"
#include "libclient/protocol/relation_name.h"

namespace hopd::import {
namespace {

std::vector<AttributeView> views_of(const std::vector<AttributeFile>& attrs) {
  std::vector<AttributeView> views(attrs.size());
  std::ranges::transform(attrs, views.begin(), &AttributeFile::view);
  return views;
}

NodeSet view_of(const NodeFile& file) {
  NodeSet nodes{file.type, static_cast<std::int64_t>(file.num_nodes), file.ids,
                views_of(file.attrs)};
  for (const auto& [name, members] : file.splits) nodes.splits.push_back({name, members});
  nodes.unused_ids = file.holes;
  return nodes;
}

TypedEdgeList view_of(const GraphFile& file) {
  TypedEdgeList graph{{}, {}, file.weight_attr, file.time_attr, file.times_are_dates};
  for (const NodeFile& nodes : file.types) graph.node_types.push_back(view_of(nodes));
  for (const EdgeFile& edges : file.relations) {
    const auto [sources, targets] =
        edges.borrowed.value_or(std::pair<IdView, IdView>(edges.sources, edges.targets));
    graph.relations.push_back({edges.relation, sources, targets, views_of(edges.attrs)});
  }
  return graph;
}

EdgeList as_plain(const TypedEdgeList& graph) {
  const NodeSet& nodes = graph.node_types[0];
  const EdgeSet& edges = graph.relations[0];
  return {edges.sources,   edges.targets,         nodes.num_nodes, nodes.ids,
          nodes.attrs,     edges.attrs,           nodes.splits,    graph.weight_attr,
          graph.time_attr, graph.times_are_dates, nodes.unused_ids};
}

}  // namespace

void Remarks::add(const Remarks& others, const std::string& about) {
  const std::string start = about.empty() ? "" : about + ": ";
  for (const std::string& each : others.notes) notes.push_back(start + each);
  for (const std::string& each : others.warnings) warnings.push_back(start + each);
}

NodeFile& GraphFile::type(const std::string& name) {
  const auto found = std::ranges::find(types, name, &NodeFile::type);
  return found != types.end() ? *found : types.emplace_back(NodeFile{name});
}

void GraphFile::reverse_edges() {
  for (EdgeFile& edges : relations) {
    std::swap(edges.sources, edges.targets);
    if (edges.borrowed) std::swap(edges.borrowed->first, edges.borrowed->second);
    if (!is_typed()) continue;
    protocol::RelationName name = protocol::RelationName::parse(edges.relation);
    std::swap(name.source, name.target);
    edges.relation = name.text();
  }
  remarks.notes.emplace_back("every edge turned round");
}

void GraphFile::own_ends() {
  for (EdgeFile& edges : relations) {
    const auto borrowed = std::exchange(edges.borrowed, std::nullopt);
    if (!borrowed) continue;
    if (borrowed->first.size() != borrowed->second.size())
      throw Error(ErrorCode::invalid_argument,
                  "the sources and the targets differ in length. Give one of each for each edge.");
    const auto name =
        is_typed() ? protocol::RelationName::parse(edges.relation) : protocol::RelationName{};
    const auto copy = [&](IdView ids, const char* what, const std::string& owner,
                          std::vector<std::uint32_t>& to) {
      protocol::check_node_ids(ids, what, "being loaded", type(owner).num_nodes, owner);
      for (std::size_t i = 0; i < ids.size(); ++i) to.push_back(static_cast<std::uint32_t>(ids[i]));
    };
    copy(borrowed->first, "sources", name.source, edges.sources);
    copy(borrowed->second, "targets", name.target, edges.targets);
  }
}

void GraphFile::renumber(const std::string& type, std::span<const std::uint32_t> numbers) {
  if (numbers.empty()) return;
  own_ends();
  for (EdgeFile& edges : relations) {
    const auto name =
        is_typed() ? protocol::RelationName::parse(edges.relation) : protocol::RelationName{};
    for (const auto& [ends, own] :
         {std::pair(&edges.sources, name.source), {&edges.targets, name.target}}) {
      if (own != type) continue;
      for (std::uint32_t& node : *ends) node = numbers[node];
    }
  }
}

void GraphFile::complete(LoadOptions& options) {
  if (options.undirected && reverses == Reverses::included) {
    remarks.notes.emplace_back(
        "it has each edge's reverse already, so `undirected` adds nothing"_marked);
  }
  if (reverses != Reverses::unknown) options.undirected = reverses == Reverses::to_add;
  options.coalesce |= coalesce;
}

Graph GraphFile::load(const Client& client, const std::string& name,
                      const LoadOptions& options) const {
  const TypedEdgeList graph = view_of(*this);
  return is_typed() ? client.load_typed(name, graph, options)
                    : client.load(name, as_plain(graph), options);
}

Share GraphFile::as_share() const {
  TypedEdgeList graph = view_of(*this);
  for (std::size_t i = 0; i < types.size(); ++i) {
    graph.node_types[i].unused_ids = {};
    if (types[i].range != NodeRange::stated) graph.node_types[i].num_nodes.reset();
  }
  return is_typed() ? Share{graph} : Share{as_plain(graph)};
}

EdgeFile edges_at(const EdgeFile& edges, std::span<const std::uint64_t> rows) {
  EdgeFile chosen{edges.relation};
  chosen.sources.reserve(rows.size());
  chosen.targets.reserve(rows.size());
  for (const std::uint64_t row : rows) {
    chosen.sources.push_back(edges.sources[row]);
    chosen.targets.push_back(edges.targets[row]);
  }
  for (const AttributeFile& each : edges.attrs) chosen.attrs.push_back(rows_of(each, rows));
  return chosen;
}

void add_attribute(std::vector<AttributeFile>& attrs, AttributeFile attribute) {
  std::erase_if(attrs,
                [&](const AttributeFile& each) { return each.info.name == attribute.info.name; });
  attrs.push_back(std::move(attribute));
}

AttributeFile rows_of(const AttributeFile& array, std::span<const std::uint64_t> rows) {
  const std::size_t width =
      array.info.shape[0] == 0 ? 0 : array.values.size() / array.info.shape[0];
  AttributeFile chosen{array.info, std::vector<char>(rows.size() * width), array.has_dates};
  chosen.info.shape[0] = std::ssize(rows);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    std::copy_n(array.values.data() + rows[i] * width, width, chosen.values.data() + i * width);
  }
  return chosen;
}

std::uint64_t nodes_needed_for(std::span<const std::uint32_t> ids) {
  return ids.empty() ? 0 : std::ranges::max(ids) + std::uint64_t{1};
}

void check_node_count(std::uint64_t nodes, const LoadLimits& limits) {
  if (nodes <= limits.nodes) return;
  throw Fault(
      fmt::format("it has {} nodes or more, and the daemon takes {}. Load a part of it, or raise "
                  "limits.graph_nodes or memory.host_graphs in the daemon's configuration.",
                  nodes, limits.nodes));
}

void check_edge_count(std::uint64_t edges, const LoadLimits& limits) {
  if (edges <= limits.edges) return;
  throw Fault(
      fmt::format("it has {} edges or more, and the daemon takes {}. Load a part of it, or raise "
                  "limits.graph_edges or memory.host_graphs in the daemon's configuration.",
                  edges, limits.edges));
}

}  // namespace hopd::import
