// What a sample of a typed graph is, as slowly and plainly as reference.h says it.
#pragma once

#include <map>
#include <string>

#include "tests/support/reference.h"

namespace hopd::test {

struct Relation {
  std::string source_type;
  std::string middle;
  std::string target_type;
  Edges edges;  // Its node count is the targets'.

  std::string name() const { return source_type + ":" + middle + ":" + target_type; }
};

struct TypedGraph {
  std::vector<std::pair<std::string, std::int64_t>> types;
  std::vector<Relation> relations;
};

// By type, with the fields of nodes; and by relation, with those of edges.
using TypedSample = std::map<std::string, Sample>;

struct TypedQuestion {
  std::vector<std::pair<std::string, Ids>> seeds;
  std::map<std::string, Ids> fanouts;  // Of one length, for every relation.
  Question rules;                      // But for its seeds and its fanouts.
};

// Replays `sample`, which must have edge ids.
testing::AssertionResult allows(const TypedGraph& graph, const TypedQuestion& question,
                                const TypedSample& sample);

}  // namespace hopd::test
