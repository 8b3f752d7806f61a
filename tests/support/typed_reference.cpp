#include "tests/support/typed_reference.h"

#include <algorithm>
#include <set>
#include <stdexcept>

namespace hopd::test {
namespace {

class Replay {
 public:
  Replay(const TypedGraph& graph, const TypedQuestion& question, const TypedSample& drawn)
      : graph_(graph), question_(question), rules_(question.rules), drawn_(drawn) {}

  TypedSample run() {
    for (const auto& [type, count] : graph_.types) made_[type];
    std::int64_t tree = 0;
    for (const auto& [type, seeds] : question_.seeds) {
      for (const std::int64_t seed : seeds) add_node(type, seed, rules_.disjoint ? tree++ : 0);
    }
    std::map<std::string, std::int64_t> begins;
    std::map<std::string, std::int64_t> ends;
    const auto close_hop = [&] {
      for (const auto& [type, count] : graph_.types) {
        begins[type] = rules_.expand_all ? 0 : ends[type];
        made_[type].num_sampled_nodes.push_back(std::ssize(made_[type].node) - ends[type]);
        ends[type] = std::ssize(made_[type].node);
      }
    };
    close_hop();
    for (std::size_t hop = 0; hop < question_.fanouts.begin()->second.size(); ++hop) {
      for (const Relation& relation : graph_.relations) {
        const Reference columns(relation.edges);
        made_[relation.name()].num_sampled_edges.push_back(0);
        for (auto at = begins[relation.target_type]; at < ends[relation.target_type]; ++at) {
          expand(relation, columns, at, question_.fanouts.at(relation.name())[hop]);
        }
      }
      close_hop();
    }
    for (const auto& [type, count] : graph_.types) {
      if (!rules_.disjoint) made_[type].batch.clear();
    }
    return made_;
  }

 private:
  void add_node(const std::string& type, std::int64_t node, std::int64_t tree) {
    positions_.emplace(std::tuple(type, tree, node), made_[type].node.size());
    made_[type].node.push_back(node);
    made_[type].batch.push_back(tree);
  }

  bool is_eligible(const Edges& edges, std::int64_t edge, std::int64_t tree) const {
    if (rules_.by_weight && !edges.weights.empty() && edges.weights[edge] == 0) return false;
    if (rules_.seed_times.empty() || edges.times.empty()) return true;
    return edges.times[edge] + (rules_.strict ? 1 : 0) <= rules_.seed_times[tree];
  }

  // The next of the sample's edges, if the rules allow them.
  Ids take(const Relation& relation, Ids column, std::int64_t fanout) {
    if (fanout == -1 || column.empty()) return column;
    const bool replace = rules_.draw == Draw::with_replacement;
    const std::int64_t count = replace ? fanout : std::min(fanout, std::ssize(column));
    if (rules_.draw == Draw::first) return {column.begin(), column.begin() + count};
    // A relation without times has no latest edges, and is drawn from as by `uniform`.
    if (rules_.draw == Draw::last && !relation.edges.times.empty())
      return {column.end() - count, column.end()};
    Ids taken;
    for (std::int64_t i = 0; i < count; ++i) {
      taken.push_back(drawn_.at(relation.name()).edge.at(made_[relation.name()].edge.size() + i));
      const auto found = std::ranges::find(column, taken.back());
      if (found == column.end())
        throw std::out_of_range(relation.name() + " has an edge that could not be drawn");
      if (!replace) column.erase(found);
    }
    return taken;
  }

  void expand(const Relation& relation, const Reference& columns, std::int64_t at,
              std::int64_t fanout) {
    const std::int64_t tree = made_[relation.target_type].batch[at];
    Ids column = columns.column(made_[relation.target_type].node[at]);
    std::erase_if(column,
                  [&](std::int64_t edge) { return !is_eligible(relation.edges, edge, tree); });
    Sample& edges = made_[relation.name()];
    for (const std::int64_t edge : take(relation, column, fanout)) {
      const std::tuple key(relation.source_type, tree, relation.edges.sources[edge]);
      if (!positions_.contains(key))
        add_node(relation.source_type, relation.edges.sources[edge], tree);
      edges.row.push_back(positions_.at(key));
      edges.col.push_back(at);
      edges.edge.push_back(edge);
      ++edges.num_sampled_edges.back();
    }
  }

  const TypedGraph& graph_;
  const TypedQuestion& question_;
  const Question& rules_;
  const TypedSample& drawn_;
  TypedSample made_;
  std::map<std::tuple<std::string, std::int64_t, std::int64_t>, std::int64_t> positions_;
};

}  // namespace

testing::AssertionResult allows(const TypedGraph& graph, const TypedQuestion& question,
                                const TypedSample& sample) try {
  for (const auto& [name, expected] : Replay(graph, question, sample).run()) {
    if (sample.at(name) == expected) continue;
    return testing::AssertionFailure()
           << name << " is " << sample.at(name) << ", and should be " << expected;
  }
  return testing::AssertionSuccess();
} catch (const std::out_of_range& error) {
  return testing::AssertionFailure() << error.what();
}

}  // namespace hopd::test
