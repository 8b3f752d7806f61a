// hopctl update.
#include <fmt/format.h>

#include <iostream>

#include "libclient/load/update_builder.h"
#include "libclient/protocol/text.h"
#include "tools/hopctl/commands/node_tables.h"
#include "tools/hopctl/commands/terminal.h"

namespace hopd::hopctl {
namespace {

using load::UpdateBuilder;

import::Source source_at(const std::string& path) { return {{path == "-" ? "/dev/stdin" : path}}; }

// Several paths for one relation are a table's part files.
void read_edge_files(UpdateBuilder& update, UpdateBuilder::Use use,
                     const std::vector<Named<std::string>>& given, const UpdateCommand& command) {
  std::map<std::string, import::Source> by_relation;
  for (const auto& [relation, path] : given)
    by_relation[relation].paths.push_back(source_at(path).paths[0]);
  for (const auto& [relation, source] : by_relation)
    update.read_edges(use, {relation, source}, command.read, command.reverse);
}

// Splits [TYPE:]NAME, if it is about `type`.
std::optional<std::string> name_for(const GraphInfo& graph, const std::string& type,
                                    const std::string& text) {
  const std::size_t colon = graph.is_typed() ? text.find(':') : std::string::npos;
  if (graph.node_type(colon != std::string::npos ? text.substr(0, colon) : "").name != type)
    return std::nullopt;
  return text.substr(colon + 1);
}

void change_nodes(UpdateBuilder& update, const UpdateCommand& command) {
  const GraphInfo& graph = update.info();
  import::GraphFile types{.time_attr = graph.time_attr};
  for (const NodeTypeInfo& each : graph.node_types) types.types.push_back({each.name});
  if (command.attrs.empty()) check_columns_have_tables(command, types);
  for (std::size_t i = 0; i < types.types.size(); ++i) {
    const std::string& type = types.types[i].type;
    const auto ids_in = [&](const std::string& path) {
      return update.read_ids(type, source_at(path), command.read);
    };
    if (const std::string path = path_for(types, i, command.erased_nodes); !path.empty())
      update.erase_nodes(type, ids_in(path));
    if (const std::string path = path_for(types, i, command.added_nodes); !path.empty()) {
      const auto count = protocol::number_in<std::int64_t>(path);
      count ? update.add_nodes(type, *count) : update.add_nodes(type, ids_in(path));
    }
    load::NodeTables tables = tables_of(i, command, types);
    for (const auto& [text, path] : command.attrs) {
      if (const auto name = name_for(graph, type, text))
        tables.attrs.push_back({*name, source_at(path)});
    }
    if (!tables.attrs.empty()) update.read_node_tables(type, std::move(tables), command.read);
    for (const auto& [text, path] : command.splits) {
      if (const auto name = name_for(graph, type, text))
        update.set_split(type, *name, ids_in(path));
    }
  }
}

void drop_everywhere(UpdateBuilder& update, const std::string& name) {
  bool is_found = false;
  const auto has = [&](const auto& list, auto name_of) {
    const bool has_it = std::ranges::count(list, name, name_of) > 0;
    is_found |= has_it;
    return has_it;
  };
  const GraphInfo& graph = update.info();
  for (const NodeTypeInfo& type : graph.node_types) {
    if (has(type.attrs, &AttributeInfo::name)) update.drop_node_attr(type.name, name);
    if (has(type.splits, std::identity())) update.drop_split(type.name, name);
  }
  for (const RelationInfo& relation : graph.relations) {
    const RelationInfo* const twin = graph.twin_of(relation);
    if ((twin == nullptr || twin > &relation) && has(relation.attrs, &AttributeInfo::name))
      update.drop_edge_attr(relation.name, name);
  }
  if (is_found) return;
  throw Error(ErrorCode::invalid_argument,
              fmt::format("graph '{}' has no attribute or split {}. See 'hopctl info'.", graph.name,
                          protocol::quote(name)));
}

}  // namespace

Report update_graph(const Client& client, UpdateCommand command) {
  command.read.limits = client.status().limits;
  UpdateBuilder update(client.graph(command.name));
  read_edge_files(update, UpdateBuilder::Use::remove, command.removed, command);
  read_edge_files(update, UpdateBuilder::Use::add, command.added, command);
  change_nodes(update, command);
  for (const std::string& name : command.dropped) drop_everywhere(update, name);
  for (const auto& [name, dtype] : command.store) update.store[name] = dtype;
  for (const std::string& each : update.remarks.notes)
    std::cerr << "note: " << with_flags(each) << '\n';
  for (const std::string& each : update.remarks.warnings)
    std::cerr << "warning: " << with_flags(each) << '\n';
  const GraphInfo made = update.send().info();
  return {[made] { return report::to_json(made); },
          [made] {
            return fmt::format("updated {}: {} nodes, {} edges, version {}\n", made.name,
                               with_commas(made.num_nodes), with_commas(made.num_edges),
                               report::version_text(made));
          }};
}

}  // namespace hopd::hopctl
