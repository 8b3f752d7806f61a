// A typed graph from one file for each relation.
#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "libclient/import/formats/read_graph.h"
#include "libclient/import/graph/relations.h"
#include "libclient/import/io/fault.h"
#include "libclient/protocol/relation_name.h"

namespace hopd::import {
namespace {

// Adds each edge's reverse here, since a load cannot make a single relation undirected.
void append_reverses(EdgeFile& edges) {
  const std::size_t given = edges.sources.size();
  for (std::size_t i = 0; i < given; ++i) {
    if (edges.sources[i] == edges.targets[i]) continue;
    edges.sources.push_back(edges.targets[i]);
    edges.targets.push_back(edges.sources[i]);
    for (AttributeFile& each : edges.attrs) {
      const std::size_t width = each.values.size() / each.info.shape[0]++;
      each.values.resize(each.values.size() + width);
      std::copy_n(each.values.data() + i * width, width,
                  each.values.data() + each.values.size() - width);
    }
  }
}

GraphFile read_relation(const RelationSource& given, ReadOptions options) try {
  options = options_for(given.relation, std::move(options));
  const RelationOptions own = options.by_relation[given.relation];
  if (options.format == Format::triples)
    throw Fault("triples name their own relations. Load them without `relation`."_marked);
  if (options.source_column.empty() != options.target_column.empty())
    throw Fault("only one of its ends is named. Give both `src` and `dst`."_marked);
  GraphFile file = read_graph(given.source, options);
  for (const auto& [column, role] :
       {std::pair(own.weight, file.weight_attr), {own.time, file.time_attr}}) {
    if (column.empty() || !role.empty() || file.relations[0].sources.empty()) continue;
    throw Fault(fmt::format("it has no column {}. Give its name, or its number from 1.",
                            protocol::quote(column)));
  }
  const bool has_own_numbering =
      file.is_typed() &&
      (std::ranges::any_of(file.types, [](const NodeFile& each) { return !each.ids.empty(); }) ||
       std::ranges::any_of(file.relations, [&](const EdgeFile& each) {
         return protocol::RelationName::parse(each.relation).source != file.types[0].type;
       }));
  if (file.relations.size() != 1 || !file.types[0].attrs.empty() || has_own_numbering)
    throw Fault("it is a dataset, and no single relation. Load it without `relation`."_marked);
  const auto name = protocol::RelationName::parse(given.relation);
  const bool gets_reverses = options.undirected && name.source == name.target;
  if (file.reverses == Reverses::included && gets_reverses) {
    throw Fault(
        "it has each edge's reverse already, and `undirected` would double "
        "them. Leave that out, and give any twin its own file."_marked);
  }
  if (file.reverses == Reverses::to_add && !gets_reverses) append_reverses(file.relations[0]);
  file.relations[0].relation = given.relation;
  std::erase_if(file.remarks.notes,
                [](const std::string& note) { return note.starts_with("it has two kinds"); });
  file.remarks.add(std::exchange(file.remarks, {}), given.relation);
  return file;
} catch (const Fault& fault) {
  throw error_in(given.source.label(), fault);
}

// A graph has one name for its weights, and one for its times: the first that a relation gives.
void rename_role(GraphFile& file, std::string& role, std::string& shared) {
  if (shared.empty()) shared = role;
  if (role.empty()) return;
  for (AttributeFile& each : file.relations[0].attrs) {
    if (each.info.name == role) each.info.name = shared;
  }
  role = shared;
}

}  // namespace

ReadOptions options_for(const std::string& relation, ReadOptions options) {
  options.ids = options.ids == IdPolicy::map ? IdPolicy::map : IdPolicy::undecided;
  options.num_nodes.reset();
  options.one_of_several = true;
  options.relation = relation;
  const RelationOptions own = options.by_relation[relation];
  if (!own.source.empty()) options.source_column = own.source;
  if (!own.target.empty()) options.target_column = own.target;
  if (!own.weight.empty()) options.weight_column = own.weight;
  if (!own.time.empty()) options.time_column = own.time;
  if (!own.date_format.empty()) options.date_format = own.date_format;
  if (own.format != Format::automatic) options.format = own.format;
  return options;
}

GraphFile read_relations(const std::vector<RelationSource>& files, const ReadOptions& options,
                         const std::map<std::string, std::uint64_t>& num_nodes) try {
  for (const RelationSource& each : files) protocol::RelationName::parse(each.relation);
  for (const auto& [relation, columns] : options.by_relation) {
    if (std::ranges::count(files, relation, &RelationSource::relation) > 0) continue;
    throw Error(ErrorCode::invalid_argument,
                fmt::format("columns are named for {}, which is none of the relations. Name one as "
                            "SRC:REL:DST.",
                            protocol::quote(relation)));
  }
  std::vector<GraphFile> read;
  std::set<bool> dated;
  std::string weights;
  std::string times;
  for (const RelationSource& each : files) {
    read.push_back(read_relation(each, options));
    rename_role(read.back(), read.back().weight_attr, weights);
    rename_role(read.back(), read.back().time_attr, times);
    if (!read.back().time_attr.empty()) dated.insert(read.back().times_are_dates);
  }
  if (dated.size() > 1) throw Fault("some have dates as times, and some numbers. Write one kind.");
  GraphFile graph = join_relations(std::move(read), options, num_nodes);
  for (const auto& [column, role] : {std::pair(options.weight_column, graph.weight_attr),
                                     {options.time_column, graph.time_attr}}) {
    if (column.empty() || !role.empty()) continue;
    throw Fault(fmt::format("none has a column {}. Give its name, or its number from 1.",
                            protocol::quote(column)));
  }
  return graph;
} catch (const Fault& fault) {
  throw error_in("the relations' files", fault);
}

}  // namespace hopd::import
