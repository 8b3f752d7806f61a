#include "tools/hopctl/commands/node_tables.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "libclient/import/nodes/node_files.h"
#include "libclient/protocol/text.h"

namespace hopd::hopctl {
namespace {

using load::ColumnNames;

// Returns the columns given for `type`, or else the columns given for all types.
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

// Refuses a column option that has no table to apply to, since it would be silently ignored.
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

load::NodeTables tables_of(std::size_t type, const LoadCommand& command,
                           const import::GraphFile& file) {
  const std::string& name = file.types[type].type;
  load::NodeTables tables{.id = columns_for(name, command.node_id),
                          .features = columns_for(name, command.feature_columns),
                          .label = columns_for(name, command.label),
                          .time = columns_for(name, command.node_time),
                          .time_attr = file.time_attr.empty() ? "time" : file.time_attr};
  for (const auto& [attribute, paths] : {std::pair("x", &command.features),
                                         {"y", &command.labels},
                                         {tables.time_attr.c_str(), &command.node_times}}) {
    const std::string path = path_for(file, type, *paths);
    if (!path.empty()) tables.attrs.push_back({attribute, {{path}}});
  }
  return tables;
}

void check_columns_have_tables(const LoadCommand& command, const import::GraphFile& file) {
  const auto* const features = &command.features;
  check_have_tables(file, "--node-id", command.node_id,
                    {features, &command.labels, &command.node_times});
  check_have_tables(file, "--feature-columns", command.feature_columns, {features});
  check_have_tables(file, "--label", command.label, {features, &command.labels});
  check_have_tables(file, "--node-time", command.node_time, {features, &command.node_times});
}

void read_node_tables(const LoadCommand& command, import::GraphFile& file) {
  check_columns_have_tables(command, file);
  for (std::size_t type = 0; type < file.types.size(); ++type)
    load::add_nodes(file, type, tables_of(type, command, file), command.read);
}

std::vector<partition::Nodes> read_training_seeds(const LoadCommand& command,
                                                  import::GraphFile& file) {
  std::vector<partition::Nodes> lists;
  for (const std::string& text : command.train) {
    const auto [type, path] = typed_path(file, text);
    std::uint32_t first = 0;
    for (std::size_t i = 0; i < type; ++i)
      first += static_cast<std::uint32_t>(file.types[i].num_nodes);
    for (std::uint32_t& node : lists.emplace_back(
             import::read_nodes({{path}}, file.types[type], command.read, file.remarks)))
      node += first;
  }
  return lists;
}

}  // namespace hopd::hopctl
