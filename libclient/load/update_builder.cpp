#include "libclient/load/update_builder.h"

#include <fmt/format.h>

#include "libclient/import/graph/masks.h"
#include "libclient/import/text/fields.h"
#include "libclient/protocol/text.h"

namespace hopd::load {

UpdateBuilder::UpdateBuilder(Graph newest) : graph_(std::move(newest)) {}

NodeUpdate& UpdateBuilder::nodes_of(const std::string& type) {
  const std::string& name = info().node_type(type).name;
  return nodes_.try_emplace(name, NodeUpdate{name}).first->second;
}

EdgeUpdate& UpdateBuilder::edges_of(const std::string& relation) {
  const std::string& name = info().relation(relation).name;
  return edges_.try_emplace(name, EdgeUpdate{name}).first->second;
}

IdView UpdateBuilder::name_nodes(const std::string& type, const NodeIds& nodes) {
  const NodeTypeInfo& known = info().node_type(type);
  const auto* const numbers = std::get_if<IdView>(&nodes);
  if (numbers != nullptr && !known.mapped_ids) return *numbers;
  std::vector<std::uint32_t> named;
  const auto name = [&](std::string_view id) {
    if (known.mapped_ids && !id.empty()) return named.push_back(ids_[known.name].index_of(id));
    std::optional<std::uint32_t> number = protocol::number_in<std::uint32_t>(id);
    if (!number) number = import::whole_float_in(id);
    if (number) return named.push_back(*number);
    throw Error(ErrorCode::node_out_of_range,
                fmt::format("graph '{}' has no {} {}. {}", info().name,
                            known.name.empty() ? "node" : known.name, protocol::quote(id),
                            known.mapped_ids ? "Give an id that is not empty."
                                             : "Its ids are numbers from 0: give such a one."));
  };
  if (numbers == nullptr) std::ranges::for_each(std::get<std::vector<std::string>>(nodes), name);
  for (std::size_t i = 0; numbers != nullptr && i < numbers->size(); ++i)
    name(std::to_string((*numbers)[i]));
  return keep(std::move(named));
}

AttributeView UpdateBuilder::keep(import::AttributeFile rows) {
  if (rows.info.name == info().time_attr && rows.has_dates && !info().times_are_dates) {
    throw Error(ErrorCode::invalid_argument,
                fmt::format("the times are dates, but those of graph '{}' are numbers of no known "
                            "unit. Give numbers like them.",
                            info().name));
  }
  return attributes_.emplace_back(std::move(rows)).view();
}

void UpdateBuilder::add_edges(const std::string& relation, const NodeIds& sources,
                              const NodeIds& targets) {
  EdgeUpdate& edges = edges_of(relation);
  edges.sources = name_nodes(info().relation(relation).source_type, sources);
  edges.targets = name_nodes(info().relation(relation).target_type, targets);
}

void UpdateBuilder::remove_edges(const std::string& relation, const NodeIds& sources,
                                 const NodeIds& targets) {
  EdgeUpdate& edges = edges_of(relation);
  edges.removed_sources = name_nodes(info().relation(relation).source_type, sources);
  edges.removed_targets = name_nodes(info().relation(relation).target_type, targets);
}

void UpdateBuilder::add_nodes(const std::string& type, const NodeIds& nodes) {
  nodes_of(type).add = name_nodes(type, nodes);
}

void UpdateBuilder::add_nodes(const std::string& type, std::int64_t count) {
  nodes_of(type).add_count = count;
}

void UpdateBuilder::erase_nodes(const std::string& type, const NodeIds& nodes) {
  nodes_of(type).erase = name_nodes(type, nodes);
}

void UpdateBuilder::set_node_rows(const std::string& type, import::AttributeFile rows,
                                  const std::optional<NodeIds>& ids, bool converts) {
  // As in a load, a whole NAME_mask gives the split NAME.
  const NodeTypeInfo& known = info().node_type(type);
  for (const auto& [name, members] :
       ids ? import::Splits() : import::splits_in_mask(rows.view(), known.num_nodes))
    set_split(type, name, graph_.to_ids(members, type));
  nodes_of(type).attrs.push_back({keep(std::move(rows)),
                                  ids ? std::optional(name_nodes(type, *ids)) : std::nullopt,
                                  converts});
}

void UpdateBuilder::set_edge_rows(const std::string& relation, import::AttributeFile rows,
                                  std::optional<IdView> ids, bool converts) {
  edges_of(relation).attrs.push_back({keep(std::move(rows)), ids, converts});
}

void UpdateBuilder::set_split(const std::string& type, const std::string& name,
                              const NodeIds& nodes) {
  std::erase_if(nodes_of(type).splits, [&](const SplitView& each) { return each.name == name; });
  nodes_of(type).splits.push_back({name, name_nodes(type, nodes)});
}

Graph UpdateBuilder::send() {
  std::deque<std::vector<std::string>> ids;
  for (auto& [type, table] : ids_) nodes_of(type).ids = ids.emplace_back(table.take_ids());
  Update update{.store = store};
  for (auto& [type, changes] : nodes_) update.nodes.push_back(std::move(changes));
  for (auto& [relation, changes] : edges_) update.edges.push_back(std::move(changes));
  return graph_.update(update);
}

}  // namespace hopd::load
