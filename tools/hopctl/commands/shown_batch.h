#pragma once

#include "tools/hopctl/commands/commands.h"

namespace hopd::hopctl {

// A batch as hopctl prints it. A typed graph's fields are keyed by type or by relation.
class ShownBatch {
 public:
  ShownBatch(Graph graph, Batch batch) : graph_(std::move(graph)), batch_(std::move(batch)) {}

  Json arrays_json() const;
  Json sample_json(bool disjoint) const;
  Json links_json() const;

  std::string subgraph_text() const { return totals_text() + "\n" + edges_text(); }
  std::string sample_text() const;
  std::string links_text(const RelationInfo& relation) const;

 private:
  const SampledNodes& nodes_of(const std::string& type) const;
  const SampledEdges& edges_of(const std::string& relation) const;
  template <class Field>
  Json by_type(Field field) const;
  template <class Field>
  Json by_relation(Field field) const;

  // Returns the node's id, after "TYPE:" in a typed graph.
  std::string id_text(const std::string& type, std::int64_t node) const;
  std::string totals_text() const;
  std::string hops_text() const;
  std::string edges_text() const;

  Graph graph_;
  Batch batch_;
};

}  // namespace hopd::hopctl
