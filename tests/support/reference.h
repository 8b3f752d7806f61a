// A slow, plain statement of what a sample is. It shares no code with the product.
#pragma once

#include <gtest/gtest.h>

#include <ostream>

#include "tests/support/edge_lists.h"

namespace hopd::test {

struct Sample {
  Ids node;
  Ids row;
  Ids col;
  Ids edge;
  Ids num_sampled_nodes;
  Ids num_sampled_edges;
  Ids batch;

  bool operator==(const Sample&) const = default;
};

std::ostream& operator<<(std::ostream& out, const Sample& sample);

enum class Draw : std::uint8_t { first, distinct, with_replacement, last };

struct Question {
  Ids seeds;
  Ids fanouts;
  Draw draw = Draw::first;
  bool expand_all = false;
  bool by_weight = false;
  bool disjoint = false;
  Ids seed_times;
  bool strict = false;
};

class Reference {
 public:
  explicit Reference(Edges edges);

  // Whether the rules allow `sample`, which must have edge ids. They allow only one sample where
  // nothing is drawn at random.
  testing::AssertionResult allows(const Question& question, const Sample& sample) const;

  Sample subgraph(const Ids& nodes) const;

  const Edges& edges() const { return edges_; }

  // The ids of the edges into `node`, in input order; or in time order, ties as they came.
  const Ids& column(std::int64_t node) const { return columns_.at(node); }

 private:
  Ids eligible(const Question& question, std::int64_t node, std::int64_t tree) const;

  Edges edges_;
  std::vector<Ids> columns_;
};

}  // namespace hopd::test
