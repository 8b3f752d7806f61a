#include "libclient/import/relations.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "libclient/import/edge_collector.h"
#include "libclient/import/fault.h"
#include "libclient/import/read_graph.h"
#include "libclient/protocol/relation_name.h"

namespace hopd::import {
namespace {

// Numbers one type's nodes across several files.
class TypeNumbering {
 public:
  // Replaces `id`, which is of `file`, by its place among the type's distinct ids.
  void meet(std::uint32_t& id, const NodeFile& file) {
    if (&file != file_) {
      file_ = &file;
      in_file_ = {};
      first_of_file_ = distinct_.size();
    }
    const std::uint32_t index = in_file_.index_of(id);
    if (first_of_file_ + index == distinct_.size()) distinct_.emplace_back(&file, id);
    id = static_cast<std::uint32_t>(first_of_file_ + index);
  }

  // Keeps or maps them. Afterwards `number_of` takes what `meet` gave.
  NodeFile finish(const ReadOptions& options, std::optional<std::uint64_t> count) {
    const bool is_counted = counted_ > 0;
    const bool is_stated = count || (is_counted && range_ == NodeRange::stated);
    if (is_counted && !count) count = counted_;
    EdgeCollector collector({.ids = is_counted ? IdPolicy::keep : options.ids,
                             .num_nodes = count,
                             .limits = {.nodes = options.limits.nodes}},
                            "id");
    for (std::size_t i = 0; i < distinct_.size(); ++i) {
      const auto [file, id] = distinct_[i];
      file->ids.empty() ? collector.add(id, id)
                        : collector.add(file->ids[id], file->ids[id], i + 1);
    }
    GraphFile numbered = std::move(collector).finish();
    if (is_counted && !is_stated) numbered.types[0].range = NodeRange::to_largest;
    find_holes(numbered);
    numbers_ = std::move(numbered.relations[0].sources);
    return std::move(numbered.types[0]);
  }

  std::uint32_t number_of(std::uint32_t met) const { return numbers_[met]; }

  // For a file that numbers its nodes itself.
  void count(const NodeFile& file) {
    counted_ = std::max(counted_, file.num_nodes);
    range_ = std::min(range_, file.range);
  }

 private:
  std::uint64_t counted_ = 0;
  NodeRange range_ = NodeRange::named;
  const NodeFile* file_ = nullptr;
  IdTable<std::uint32_t> in_file_;
  std::size_t first_of_file_ = 0;
  std::vector<std::pair<const NodeFile*, std::uint32_t>> distinct_;
  std::vector<std::uint32_t> numbers_;
};

// For a relation of a typed graph, which cannot be undirected on its own.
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

GraphFile read_relation(const RelationPath& given, ReadOptions options) {
  options.ids = options.ids == IdPolicy::map ? IdPolicy::map : IdPolicy::undecided;
  options.num_nodes.reset();
  options.one_of_several = true;
  options.relation = given.relation;
  const RelationOptions own = options.by_relation[given.relation];
  if (!own.source.empty()) options.source_column = own.source;
  if (!own.target.empty()) options.target_column = own.target;
  if (!own.weight.empty()) options.weight_column = own.weight;
  if (!own.time.empty()) options.time_column = own.time;
  if (!own.date_format.empty()) options.date_format = own.date_format;
  if (own.format != Format::automatic) options.format = own.format;
  const std::string& path = given.paths.at(0);
  if (options.format == Format::triples)
    throw error_in(path, Fault("triples name their own relations. Load them without --relation."));
  if (options.source_column.empty() != options.target_column.empty())
    throw error_in(path, Fault("only one of its ends is named. Give both --src and --dst."));
  GraphFile file = read_graph(given.paths, options);
  for (const auto& [column, role] :
       {std::pair(own.weight, file.weight_attr), {own.time, file.time_attr}}) {
    if (column.empty() || !role.empty() || file.relations[0].sources.empty()) continue;
    throw error_in(path,
                   Fault(fmt::format("it has no column {}. Give its name, or its number from 1.",
                                     protocol::quote(column))));
  }
  const bool has_own_numbering =
      file.is_typed() &&
      (std::ranges::any_of(file.types, [](const NodeFile& each) { return !each.ids.empty(); }) ||
       std::ranges::any_of(file.relations, [&](const EdgeFile& each) {
         return protocol::RelationName::parse(each.relation).source != file.types[0].type;
       }));
  if (file.relations.size() != 1 || !file.types[0].attrs.empty() || has_own_numbering) {
    throw error_in(path,
                   Fault("it is a dataset, and no single relation. Load it without --relation."));
  }
  const auto name = protocol::RelationName::parse(given.relation);
  const bool gets_reverses = options.undirected && name.source == name.target;
  if (file.reverses == Reverses::included && gets_reverses) {
    throw error_in(path, Fault("it has each edge's reverse already, and --undirected would "
                               "double them. Leave that out, and give any twin its own file."));
  }
  if (file.reverses == Reverses::to_add && !gets_reverses) append_reverses(file.relations[0]);
  file.relations[0].relation = given.relation;
  std::erase_if(file.remarks.notes,
                [](const std::string& note) { return note.starts_with("it has two kinds"); });
  file.remarks.add(std::exchange(file.remarks, {}), given.relation);
  return file;
}

}  // namespace

GraphFile join_relations(std::vector<GraphFile> files, const ReadOptions& options,
                         const std::map<std::string, std::uint64_t>& num_nodes) {
  GraphFile graph;
  std::map<std::string, TypeNumbering> numberings;
  const auto ends_of = [&](const EdgeFile& edges) {
    const auto name = protocol::RelationName::parse(edges.relation);
    graph.type(name.source);
    graph.type(name.target);
    return std::pair(&numberings[name.source], &numberings[name.target]);
  };
  for (GraphFile& file : files) {
    EdgeFile& edges = graph.relations.emplace_back(std::move(file.relations[0]));
    const auto [from, to] = ends_of(edges);
    if (file.counts_nodes) {
      from->count(file.types.front());
      to->count(file.types.back());
    }
    for (std::size_t i = 0; i < edges.sources.size(); ++i) {
      from->meet(edges.sources[i], file.types.front());
      to->meet(edges.targets[i], file.types.front());
    }
    for (std::uint32_t id : file.types.front().edgeless) from->meet(id, file.types.front());
    graph.remarks.add(file.remarks);
    graph.weight_attr = std::max(graph.weight_attr, file.weight_attr);
    graph.time_attr = std::max(graph.time_attr, file.time_attr);
    graph.times_are_dates |= file.times_are_dates;
  }
  for (const auto& [type, count] : num_nodes) graph.type(type);
  for (NodeFile& nodes : graph.types) {
    const std::string type = nodes.type;
    try {
      nodes = numberings[type].finish(
          options, num_nodes.contains(type) ? std::optional(num_nodes.at(type)) : std::nullopt);
      nodes.type = type;
    } catch (Fault& fault) {
      fault.where = "the type " + protocol::quote(type);
      throw;
    }
  }
  for (EdgeFile& edges : graph.relations) {
    const auto [from, to] = ends_of(edges);
    for (std::uint32_t& id : edges.sources) id = from->number_of(id);
    for (std::uint32_t& id : edges.targets) id = to->number_of(id);
  }
  return graph;
}

GraphFile as_two_types(GraphFile graph, const ReadOptions& options, const std::string& relation,
                       const std::map<std::string, std::uint64_t>& num_nodes) {
  graph.relations[0].relation = relation;
  graph.remarks.notes.push_back("its columns number two kinds of node, joined by the relation " +
                                relation);
  std::vector<GraphFile> files;
  files.push_back(std::move(graph));
  return join_relations(std::move(files), options, num_nodes);
}

GraphFile read_relations(const std::vector<RelationPath>& files, const ReadOptions& options,
                         const std::map<std::string, std::uint64_t>& num_nodes) {
  for (const RelationPath& each : files) protocol::RelationName::parse(each.relation);
  for (const auto& [relation, columns] : options.by_relation) {
    if (std::ranges::count(files, relation, &RelationPath::relation) > 0) continue;
    throw Error(ErrorCode::invalid_argument,
                fmt::format("columns are named for {}, which is none of the relations. Name one as "
                            "SRC:REL:DST.",
                            protocol::quote(relation)));
  }
  std::vector<GraphFile> read;
  std::set<bool> dated;
  for (const RelationPath& each : files) {
    read.push_back(read_relation(each, options));
    if (!read.back().time_attr.empty()) dated.insert(read.back().times_are_dates);
  }
  try {
    if (dated.size() > 1)
      throw Fault("some have dates as times, and some numbers. Write one kind.");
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
}

}  // namespace hopd::import
