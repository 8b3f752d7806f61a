#include "tools/hopctl/commands/node_tables.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>

#include "libclient/import/io/fault.h"
#include "libclient/import/nodes/attribute_file.h"

namespace hopd::hopctl {
namespace {

using import::AttributeKind;
using ColumnNames = std::vector<std::string>;

// Empty if the type has none.
std::string path_for(const import::GraphFile& file, std::size_t type,
                     const std::vector<std::string>& texts) {
  std::string found;
  for (const std::string& text : texts) {
    const auto [owner, path] = typed_path(file, text);
    if (owner != type) continue;
    if (!found.empty() || path.empty()) {
      throw Error(ErrorCode::invalid_argument,
                  fmt::format("{} is {}. Give one for each node type.", protocol::quote(text),
                              path.empty() ? "no file" : "the second file for one attribute"));
    }
    found = path;
  }
  return found;
}

// A type's own, or else those for all types.
ColumnNames columns_for(const std::string& type, const std::vector<Named<ColumnNames>>& given) {
  ColumnNames columns;
  for (const std::string& owner : {type, std::string()}) {
    for (const auto& [name, each] : given) {
      if (name == owner) columns.insert(columns.end(), each.begin(), each.end());
    }
    if (!columns.empty()) break;
  }
  return columns;
}

// Columns that no table is asked for would be ignored.
void check_have_tables(const import::GraphFile& file, const char* flag,
                       const std::vector<Named<ColumnNames>>& given,
                       std::initializer_list<const std::vector<std::string>*> tables) {
  for (const auto& [type, columns] : given) {
    const auto is_its_own = [&, &name = type](const std::string& text) {
      return name.empty() || file.types[typed_path(file, text).first].type == name;
    };
    if (std::ranges::any_of(tables,
                            [&](auto* each) { return std::ranges::any_of(*each, is_its_own); }))
      continue;
    throw Error(ErrorCode::invalid_argument,
                fmt::format("{} names a column, but there is no table{}. Give one with --features.",
                            flag, type.empty() ? "" : " for the type " + protocol::quote(type)));
  }
}

// By attribute. Their order is part of a graph's content.
using Tables = std::vector<std::pair<std::string, import::AttributeTable>>;

Tables read_tables_of(std::size_t type, const LoadCommand& command, const import::GraphFile& file,
                      import::NodeNumbering& numbering) {
  const std::string& name = file.types[type].type;
  const ColumnNames ids = columns_for(name, command.node_id);
  if (ids.size() > 1)
    throw Error(ErrorCode::invalid_argument, "--node-id names several columns. Name one.");
  const std::string id = ids.empty() ? "" : ids.front();
  const std::string features_path = path_for(file, type, command.features);
  import::ColumnChoice features{id, columns_for(name, command.feature_columns)};
  Tables tables;

  // The features are read last, to be what these have left.
  for (const auto& [attribute, kind, paths, columns] :
       {std::tuple("y", AttributeKind::labels, &command.labels, &command.label),
        {"time", AttributeKind::times, &command.node_times, &command.node_time}}) {
    import::ColumnChoice choice{id, columns_for(name, *columns)};
    std::string path = path_for(file, type, *paths);
    if (path.empty() && !choice.values.empty()) path = features_path;
    if (path.empty()) continue;
    std::error_code differs;
    choice.shares_table =
        path == features_path || std::filesystem::equivalent(path, features_path, differs);
    tables.emplace_back(attribute,
                        import::read_attribute_file(path, kind, choice, command.read, numbering));
    // A time may well be a feature too.
    if (kind == AttributeKind::labels || (!choice.values.empty() && features.values.empty()))
      import::keep_from_features(features, tables.back().second.columns, choice.shares_table);
  }
  if (features_path.empty()) return tables;
  tables.emplace(tables.begin(), "x",
                 import::read_attribute_file(features_path, AttributeKind::features, features,
                                             command.read, numbering));
  return tables;
}

void use_as_times(const import::AttributeTable& table, import::GraphFile& file) {
  if (!file.time_attr.empty() && file.times_are_dates != table.file.has_dates) {
    throw import::error_in(
        table.path, import::Fault("some times are dates, and some numbers. Write one kind."));
  }
  file.time_attr = "time";
  file.times_are_dates = table.file.has_dates;
}

void add_tables_of(std::size_t type, const LoadCommand& command, import::GraphFile& file) {
  import::NodeFile& nodes = file.types[type];
  import::NodeNumbering numbering(nodes, command.read);
  Tables tables = read_tables_of(type, command, file, numbering);
  for (const auto& [name, table] : tables) numbering.order_by(table.keys);
  file.renumber(nodes.type, numbering.finish(file.remarks));
  for (auto& [name, table] : tables) {
    if (table.kind == AttributeKind::times) use_as_times(table, file);
    add_attribute(nodes.attrs, import::by_node(std::move(table), name, numbering, file.remarks));
  }
}

}  // namespace

std::pair<std::size_t, std::string> typed_path(const import::GraphFile& file,
                                               const std::string& text) {
  std::vector<std::string> known;
  for (const import::NodeFile& nodes : file.types) {
    if (file.is_typed() && text.starts_with(nodes.type + "="))
      return {known.size(), text.substr(nodes.type.size() + 1)};
    known.push_back(protocol::quote(nodes.type));
  }
  if (known.size() == 1) return {0, text};
  throw Error(ErrorCode::invalid_argument,
              fmt::format("{} names no node type. Write TYPE=FILE, with one of {}.",
                          protocol::quote(text), fmt::join(known, ", ")));
}

void read_node_tables(const LoadCommand& command, import::GraphFile& file) {
  const auto* const features = &command.features;
  check_have_tables(file, "--node-id", command.node_id,
                    {features, &command.labels, &command.node_times});
  check_have_tables(file, "--feature-columns", command.feature_columns, {features});
  check_have_tables(file, "--label", command.label, {features, &command.labels});
  check_have_tables(file, "--node-time", command.node_time, {features, &command.node_times});
  for (std::size_t type = 0; type < file.types.size(); ++type) add_tables_of(type, command, file);
}

}  // namespace hopd::hopctl
