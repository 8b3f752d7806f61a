#include "libclient/import/graph/relations.h"

#include <algorithm>
#include <utility>

#include "libclient/import/graph/edge_collector.h"
#include "libclient/import/io/fault.h"
#include "libclient/protocol/relation_name.h"

namespace hopd::import {
namespace {

// Numbers one type's nodes across several files.
class TypeNumbering {
 public:
  // Replaces `id`, a node of `file`, by its index among the ids met so far.
  void intern(std::uint32_t& id, const NodeFile& file) {
    if (&file != file_) {
      file_ = &file;
      in_file_ = {};
      first_of_file_ = distinct_.size();
    }
    const std::uint32_t index = in_file_.index_of(id);
    if (first_of_file_ + index == distinct_.size()) distinct_.emplace_back(&file, id);
    id = static_cast<std::uint32_t>(first_of_file_ + index);
  }

  // Keeps or maps the ids. Afterwards `number_of` turns an index from `intern` into a node number.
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

  // Records the node count of a file whose format numbers the nodes.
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
      from->intern(edges.sources[i], file.types.front());
      to->intern(edges.targets[i], file.types.front());
    }
    for (std::uint32_t id : file.types.front().edgeless) from->intern(id, file.types.front());
    graph.remarks.add(file.remarks);
    graph.weight_attr = std::max(graph.weight_attr, file.weight_attr);
    graph.time_attr = std::max(graph.time_attr, file.time_attr);
    graph.times_are_dates |= file.times_are_dates;
  }
  for (const auto& [type, count] : num_nodes) graph.type(type);
  for (NodeFile& nodes : graph.types) {
    const std::string type = nodes.type;
    const auto count = num_nodes.contains(type) ? std::optional(num_nodes.at(type)) : std::nullopt;
    nodes = within("the type " + protocol::quote(type),
                   [&] { return numberings[type].finish(options, count); });
    nodes.type = type;
  }
  for (EdgeFile& edges : graph.relations) {
    const auto [from, to] = ends_of(edges);
    for (std::uint32_t& id : edges.sources) id = from->number_of(id);
    for (std::uint32_t& id : edges.targets) id = to->number_of(id);
  }
  return graph;
}

}  // namespace hopd::import
