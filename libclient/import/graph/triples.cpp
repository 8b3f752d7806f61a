#include "libclient/import/graph/triples.h"

#include <fmt/format.h>

#include "libclient/import/io/fault.h"
#include "libclient/protocol/checks.h"
#include "libclient/protocol/limits.h"

namespace hopd::import {

void RelationColumn::add(std::string_view name) {
  const std::uint32_t relation = names_.index_of(name);
  if (relation == protocol::kMaxRelations) {
    throw Fault(fmt::format(
        "it has over {} relations, which is the most that a graph may have. Join the rare ones; or "
        "if the relations are not in this column, name the ends with `src` and `dst`."_marked,
        protocol::kMaxRelations));
  }
  try {
    if (relation == rows_.size()) protocol::check_relation_name(name);
  } catch (const Error& error) {
    throw Fault(error.marked());
  }
  rows_.resize(names_.size());
  rows_[relation].push_back(count_++);
}

void RelationColumn::split(GraphFile& graph) && {
  if (rows_.empty()) throw Fault("it holds no triple. Write a head, a relation and a tail a line.");
  const EdgeFile all = std::move(graph.relations.front());
  graph.relations.clear();
  graph.types[0].type = kTripleNodeType;
  for (const std::string& name : names_.take_ids()) {
    EdgeFile edges = edges_at(all, rows_[graph.relations.size()]);
    edges.relation = fmt::format("{0}:{1}:{0}", kTripleNodeType, name);
    graph.relations.push_back(std::move(edges));
  }
  graph.remarks.notes.push_back(fmt::format("{} relation(s), among nodes of the type '{}'",
                                            graph.relations.size(), kTripleNodeType));
}

}  // namespace hopd::import
