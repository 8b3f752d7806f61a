// One node type's tables and arrays become its attributes.
#include <algorithm>
#include <filesystem>

#include "libclient/import/io/fault.h"
#include "libclient/import/nodes/attribute_file.h"
#include "libclient/import/text/fields.h"
#include "libclient/load/load.h"

namespace hopd::load {
namespace {

using import::AttributeKind;

bool are_same(const import::Source& one, const import::Source& other) {
  if (one.paths.empty() || other.paths.empty()) return one.frame && one.frame == other.frame;
  std::error_code differ;
  return one.paths == other.paths ||
         std::filesystem::equivalent(one.paths[0], other.paths[0], differ);
}

// Puts the features first and the labels second, which is the order in which tables number nodes.
void complete_and_sort(NodeTables& given) {
  std::vector<NodeAttribute>& attrs = given.attrs;
  for (const auto& [name, columns] :
       {std::pair<std::string, ColumnNames>("y", given.label), {given.time_attr, given.time}}) {
    const auto features = std::ranges::find(attrs, "x", &NodeAttribute::name);
    if (columns.empty() || features == attrs.end() ||
        std::ranges::count(attrs, name, &NodeAttribute::name) > 0)
      continue;
    attrs.push_back({name, features->table});
  }
  for (const char* name : {"y", "x"}) {
    const auto found = std::ranges::find(attrs, name, &NodeAttribute::name);
    if (found != attrs.end()) std::rotate(attrs.begin(), found, found + 1);
  }
}

// Excludes label or time `columns` from the features. Columns of another table match only by name,
// and only if the user chose no feature columns.
void keep_from_features(import::ColumnChoice& features, const ColumnNames& columns,
                        bool is_same_table) {
  if (!is_same_table && !features.values.empty()) return;
  for (const std::string& each : columns) {
    if (is_same_table || !import::is_integer(each)) features.taken.push_back(each);
  }
}

}  // namespace

std::vector<import::AttributeTable> read_tables(NodeTables& given,
                                                const import::ReadOptions& options,
                                                import::NodeNumbering& numbering) {
  if (given.id.size() > 1)
    throw Error(ErrorCode::invalid_argument, "`node-id` names several columns. Name one."_marked);
  complete_and_sort(given);
  const std::string id = given.id.empty() ? "" : given.id.front();
  const std::size_t count = given.attrs.size();
  const bool has_features = count > 0 && given.attrs[0].name == "x";
  import::ColumnChoice features{AttributeKind::features, id, given.features};
  std::vector<import::AttributeTable> tables(count);
  // The features are read last, since by default they are the columns that nothing else took.
  for (std::size_t turn = 0; turn < count; ++turn) {
    const std::size_t i = has_features ? (turn + 1) % count : turn;
    NodeAttribute& each = given.attrs[i];
    const AttributeKind kind = each.name == "x"               ? AttributeKind::features
                               : each.name == "y"             ? AttributeKind::labels
                               : each.name == given.time_attr ? AttributeKind::times
                                                              : AttributeKind::other;
    if (each.array) {
      numbering.expect_array();
      tables[i] = {.file = std::move(*each.array),
                   .note = "an array",
                   .kind = kind,
                   .path = "attribute '" + each.name + "'"};
      continue;
    }
    import::ColumnChoice choice =
        kind == AttributeKind::features ? features : import::ColumnChoice{kind, id};
    if (kind == AttributeKind::labels || kind == AttributeKind::times) {
      choice.values = kind == AttributeKind::labels ? given.label : given.time;
      choice.shares_table = has_features && are_same(each.table, given.attrs[0].table);
    }
    tables[i] = import::read_attribute_file(each.table, choice, options, numbering);
    // A time may well be a feature too.
    if (kind == AttributeKind::labels ||
        (kind == AttributeKind::times && !choice.values.empty() && features.values.empty()))
      keep_from_features(features, tables[i].columns, choice.shares_table);
  }
  return tables;
}

void add_nodes(import::GraphFile& graph, std::size_t type, NodeTables tables,
               const import::ReadOptions& options) {
  import::NodeFile& nodes = graph.types.at(type);
  import::NodeNumbering numbering(nodes, options);
  std::vector<import::AttributeTable> read = read_tables(tables, options, numbering);
  for (const import::AttributeTable& table : read) numbering.order_by(table.keys);
  graph.renumber(nodes.type, numbering.finish(graph.remarks));
  for (std::size_t i = 0; i < read.size(); ++i) {
    if (read[i].kind == AttributeKind::times) {
      if (!graph.time_attr.empty() && graph.times_are_dates != read[i].file.has_dates)
        throw import::error_in(
            read[i].path, import::Fault("some times are dates, and some numbers. Write one kind."));
      graph.time_attr = tables.time_attr;
      graph.times_are_dates = read[i].file.has_dates;
    }
    add_attribute(nodes.attrs, import::by_node(std::move(read[i]), tables.attrs[i].name, numbering,
                                               graph.remarks));
  }
}

}  // namespace hopd::load
