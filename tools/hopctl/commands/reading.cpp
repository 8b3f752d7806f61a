#include "tools/hopctl/commands/reading.h"

#include <fmt/format.h>

#include "libclient/protocol/relation_name.h"
#include "tools/hopctl/commands/terminal.h"

namespace hopd::hopctl {
namespace {

Json attribute_names(const std::vector<import::AttributeFile>& attrs) {
  Json names = Json::array();
  for (const import::AttributeFile& each : attrs) names.push_back(each.info.name);
  return names;
}

// Returns the first few edges, by the file's own ids.
Json first_edges(const import::GraphFile& file, const import::EdgeFile& edges) {
  constexpr std::size_t kShown = 5;
  const auto name =
      file.is_typed() ? protocol::RelationName::parse(edges.relation) : protocol::RelationName{};
  const auto id_of = [&](const std::string& type, std::uint32_t node) {
    const std::vector<std::string>& ids =
        std::ranges::find(file.types, type, &import::NodeFile::type)->ids;
    return ids.empty() ? std::to_string(node) : ids[node];
  };
  Json rows = Json::array();
  for (std::size_t i = 0; i < std::min(edges.sources.size(), kShown); ++i) {
    rows.push_back(
        Json::array({id_of(name.source, edges.sources[i]), id_of(name.target, edges.targets[i])}));
  }
  return rows;
}

}  // namespace

import::GraphFile read_edges(const LoadCommand& command) {
  const bool typed = !command.relations.empty();
  import::ReadOptions options = command.read;
  options.undirected = command.load.undirected;
  options.has_node_tables =
      !command.features.empty() || !command.labels.empty() || !command.node_times.empty();
  std::map<std::string, std::uint64_t> counts;
  for (const auto& [type, count] : command.node_counts) {
    const bool is_known = std::ranges::any_of(command.relations, [&name = type](const auto& each) {
      const auto relation = protocol::RelationName::parse(each.relation);
      return relation.source == name || relation.target == name;
    });
    if ((typed ? is_known : type.empty()) && counts.emplace(type, count).second) continue;
    throw Error(ErrorCode::invalid_argument,
                "give --num-nodes N once; or with --relation, --num-nodes TYPE=N once for each of "
                "the relations' types.");
  }
  std::vector<std::string> paths = command.paths;
  std::ranges::replace(paths, "-", "/dev/stdin");
  return load::read_edges(
      typed ? command.relations : std::vector<import::RelationSource>{{"", {paths}}}, counts,
      options);
}

std::vector<std::string> notes_of(const import::GraphFile& file) {
  std::vector<std::string> notes = file.remarks.notes;
  notes.insert(notes.end(), file.remarks.warnings.begin(), file.remarks.warnings.end());
  for (std::string& note : notes) note = with_flags(note);
  return notes;
}

Report describe_dry_run(const LoadCommand& command, const import::GraphFile& file) {
  std::uint64_t nodes = 0;
  std::uint64_t edges = 0;
  Json types = Json::array();
  Json relations = Json::array();
  Table table("lrrl");
  table.add({"", "SOURCE", "TARGET", file.is_typed() ? "RELATION" : ""});
  for (const import::NodeFile& each : file.types) {
    nodes += each.num_nodes;
    types.push_back({{"name", each.type},
                     {"num_nodes", each.num_nodes},
                     {"unused_ids", each.holes.size()},
                     {"ids", each.ids.empty() ? "kept" : "mapped"},
                     {"attrs", attribute_names(each.attrs)}});
  }
  for (const import::EdgeFile& each : file.relations) {
    edges += each.sources.size();
    const Json first = first_edges(file, each);
    relations.push_back({{"name", each.relation},
                         {"input_edges", each.sources.size()},
                         {"attrs", attribute_names(each.attrs)},
                         {"first_edges", first}});
    for (const Json& row : first)
      table.add({"", row[0].get<std::string>(), row[1].get<std::string>(), each.relation});
  }
  const Json json{{"name", command.name},   {"num_nodes", nodes},
                  {"input_edges", edges},   {"undirected", command.load.undirected},
                  {"node_types", types},    {"relations", relations},
                  {"notes", notes_of(file)}};
  const std::string text =
      fmt::format("read {} nodes and {} edges{}, and loaded nothing. The first:\n{}",
                  with_commas(nodes), with_commas(edges),
                  command.load.undirected ? ", whose reverses would be added" : "", table.text());
  return {[=] { return Json(json); }, [=] { return std::string(text); }};
}

}  // namespace hopd::hopctl
