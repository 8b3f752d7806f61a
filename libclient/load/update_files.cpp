// The part of the UpdateBuilder that reads files and frames, with a load's readers.
#include <fmt/format.h>

#include <numeric>

#include "libclient/import/io/fault.h"
#include "libclient/import/nodes/attribute_file.h"
#include "libclient/import/nodes/node_files.h"
#include "libclient/import/text/fields.h"
#include "libclient/load/update_builder.h"
#include "libclient/protocol/relation_name.h"

namespace hopd::load {
namespace {

using import::Fault;

bool has_attribute(const std::vector<AttributeInfo>& attrs, const std::string& name) {
  return std::ranges::count(attrs, name, &AttributeInfo::name) > 0;
}

// Unless the user names the columns, the graph's edge attributes are looked for by their own names.
import::ReadOptions with_columns_of(const GraphInfo& graph, const std::string& relation,
                                    import::ReadOptions options) {
  for (const RelationInfo& each : graph.relations) {
    if (!relation.empty() && each.name != relation) continue;
    for (const AttributeInfo& attribute : each.attrs) {
      const std::string& name = attribute.name;
      if (each.has_weights && name == graph.weight_attr) {
        if (options.weight_column.empty()) options.weight_column = name;
      } else if (each.has_times && name == graph.time_attr) {
        if (options.time_column.empty()) options.time_column = name;
      } else if (std::ranges::count(options.edge_columns, name) == 0) {
        options.edge_columns.push_back(name);
      }
    }
  }
  return options;
}

void check_suits(const import::GraphFile& file, const GraphInfo& graph) {
  if (std::ranges::any_of(file.types,
                          [](const import::NodeFile& each) { return !each.attrs.empty(); }))
    throw Fault("it is a whole dataset. Load it, or give its edges and its node tables apart.");
  if (file.reverses == import::Reverses::to_add && !graph.undirected)
    throw Fault(
        "it stands for each edge's reverse too, but the graph is directed. List both directions.");
  if (file.reverses == import::Reverses::included && graph.undirected)
    throw Fault(
        "it has each edge's reverse already, and the graph would double them. List each edge "
        "once.");
}

}  // namespace

void UpdateBuilder::read_edges(Use use, const import::RelationSource& given,
                               const import::ReadOptions& asked, bool reverse) try {
  const std::string relation = given.relation.empty() && info().relations.size() > 1
                                   ? ""
                                   : info().relation(given.relation).name;
  import::ReadOptions options = import::options_for(relation, asked);
  const bool names_weights = !options.weight_column.empty();
  const bool names_times = !options.time_column.empty();
  if (use == Use::add) options = with_columns_of(info(), relation, std::move(options));
  if (use == Use::remove) options.weight_column = options.time_column = {};
  import::GraphFile file = import::read_graph(given.source, options);
  check_suits(file, info());
  if (use == Use::add && ((names_weights && info().weight_attr.empty()) ||
                          (names_times && info().time_attr.empty()))) {
    throw Fault(fmt::format(
        "graph '{}' has no {}, and an update cannot give it any. Load it again with them.",
        info().name, names_weights && info().weight_attr.empty() ? "weights" : "times"));
  }
  remarks.add(file.remarks, protocol::printable(given.source.label()));
  if (reverse) file.reverse_edges();
  for (import::EdgeFile& edges : file.relations) {
    const std::string& own = file.relations.size() == 1 && (!relation.empty() || !info().is_typed())
                                 ? relation
                                 : edges.relation;
    take_edges(use, info().relation(own).name, file, std::move(edges));
  }
} catch (const Fault& fault) {
  throw import::error_in(given.source.label(), fault);
}

void UpdateBuilder::take_edges(Use use, const std::string& relation, import::GraphFile& file,
                               import::EdgeFile edges) {
  const auto in_file =
      file.is_typed() ? protocol::RelationName::parse(edges.relation) : protocol::RelationName{};
  const auto ids_of = [&](const std::string& type, std::vector<std::uint32_t> ends) -> NodeIds {
    const std::vector<std::string>& ids = file.type(type).ids;
    if (ids.empty()) return keep(std::move(ends));
    std::vector<std::string> texts(ends.size());
    std::ranges::transform(ends, texts.begin(), [&](std::uint32_t node) { return ids[node]; });
    return texts;
  };
  const NodeIds sources = ids_of(in_file.source, std::move(edges.sources));
  const NodeIds targets = ids_of(in_file.target, std::move(edges.targets));
  if (use == Use::remove) return remove_edges(relation, sources, targets);
  add_edges(relation, sources, targets);
  edges_of(relation).adds_nodes = true;
  for (import::AttributeFile& each : edges.attrs) {
    std::string& name = each.info.name;
    each.has_dates |= name == file.time_attr && file.times_are_dates;
    if (name == file.weight_attr && !info().weight_attr.empty()) {
      name = info().weight_attr;
    } else if (name == file.time_attr && !info().time_attr.empty()) {
      name = info().time_attr;
    }
    if (has_attribute(info().relation(relation).attrs, name)) {
      set_edge_rows(relation, std::move(each), std::nullopt, true);
    } else {
      remarks.warnings.push_back(
          fmt::format("left out {}: the graph has no such edge attribute", protocol::quote(name)));
    }
  }
}

// The readers get no nodes, but may ask the daemon about a few ids.
import::NodeFile UpdateBuilder::nodes_for_readers(const std::string& type) const {
  constexpr std::int64_t kIdsLookedAt = 256;
  const NodeTypeInfo& known = info().node_type(type);
  std::vector<std::int64_t> first(std::min(known.num_nodes, kIdsLookedAt));
  std::iota(first.begin(), first.end(), 0);
  const auto is_name = [](const std::string& id) { return !id.empty() && !import::is_integer(id); };
  const auto has = [this, type](std::string_view id) {
    return graph_.find_index(std::array{std::string(id)}, type)[0] >= 0;
  };
  return {.type = known.name,
          .range = import::NodeRange::named,
          .elsewhere = {has, std::ranges::any_of(graph_.to_ids(first, type), is_name),
                        known.mapped_ids}};
}

std::vector<std::string> UpdateBuilder::read_ids(const std::string& type,
                                                 const import::Source& file,
                                                 const import::ReadOptions& options) {
  return import::read_ids(file, nodes_for_readers(type), options, remarks);
}

// A new attribute must be sent whole, so here the table's rows are put in order, as in a load.
import::AttributeFile UpdateBuilder::whole_attribute(const std::string& type,
                                                     const std::string& name,
                                                     import::AttributeTable table,
                                                     const std::vector<std::string>& ids) {
  const std::vector<std::int64_t> numbers = graph_.to_index(ids, type);
  table.keys.assign(numbers.begin(), numbers.end());
  const NodeTypeInfo& known = info().node_type(type);
  import::NodeFile nodes{.type = known.name,
                         .num_nodes = static_cast<std::uint64_t>(known.num_nodes)};
  std::vector<std::int64_t> all(known.num_nodes);
  std::iota(all.begin(), all.end(), 0);
  std::ranges::set_difference(all, graph_.nodes(type), std::back_inserter(nodes.holes));
  if (known.mapped_ids) nodes.ids = graph_.to_ids(all, type);
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (std::ranges::binary_search(nodes.holes, numbers[i]))
      throw import::error_in(
          table.path, Fault(fmt::format("the graph has a hole at {}. Remove the row.", ids[i])));
  }
  return import::by_node(std::move(table), name, import::NodeNumbering(nodes, {}), remarks);
}

void UpdateBuilder::read_node_tables(const std::string& type, NodeTables tables,
                                     import::ReadOptions options) {
  const NodeTypeInfo& known = info().node_type(type);
  if (!known.mapped_ids) options.ids = import::IdPolicy::keep;
  import::NodeFile nodes = nodes_for_readers(type);
  import::NodeNumbering numbering(nodes, options);
  std::vector<import::AttributeTable> read = read_tables(tables, options, numbering);
  const std::vector<std::string> all_ids = numbering.take_added_ids();
  for (std::size_t i = 0; i < read.size(); ++i) {
    import::AttributeTable& table = read[i];
    const std::string& name = table.file.info.name = tables.attrs[i].name;
    std::vector<std::string> ids(table.keys.size());
    std::ranges::transform(table.keys, ids.begin(),
                           [&](std::uint32_t key) { return all_ids[key]; });
    if (!ids.empty() && !has_attribute(known.attrs, name)) {
      set_node_rows(type, whole_attribute(type, tables.attrs[i].name, std::move(table), ids),
                    std::nullopt, false);
      continue;
    }
    if (table.has_classes) {
      throw import::error_in(table.path,
                             Fault("its labels are words, but the graph has only their numbers, "
                                   "from 0 in sorted order. Give those numbers."));
    }
    remarks.add({{fmt::format("{} is from {}", protocol::quote(name), table.note)}, table.warnings},
                protocol::printable(known.name));
    const bool has_ids = !ids.empty();
    set_node_rows(type, std::move(table.file),
                  has_ids ? std::optional<NodeIds>(std::move(ids)) : std::nullopt, true);
    nodes_of(type).attrs.back().adds_nodes = true;
  }
}

}  // namespace hopd::load
