#include "tests/support/reference.h"

#include <algorithm>
#include <set>
#include <unordered_map>

namespace hopd::test {
namespace {

std::int64_t edges_taken(Draw draw, std::int64_t fanout, std::int64_t degree) {
  if (fanout == -1) return degree;
  if (draw == Draw::with_replacement) return degree > 0 ? fanout : 0;
  return std::min(fanout, degree);
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Sample& sample) {
  return out << "\n node " << testing::PrintToString(sample.node) << "\n row "
             << testing::PrintToString(sample.row) << "\n col "
             << testing::PrintToString(sample.col) << "\n edge "
             << testing::PrintToString(sample.edge) << "\n nodes a hop "
             << testing::PrintToString(sample.num_sampled_nodes) << "\n edges a hop "
             << testing::PrintToString(sample.num_sampled_edges);
}

Reference::Reference(Edges edges) : edges_(std::move(edges)), columns_(edges_.num_nodes) {
  for (std::int64_t id = 0; id < std::ssize(edges_.targets); ++id) {
    columns_.at(edges_.targets[id]).push_back(id);
  }
}

bool Reference::allows_row(const Question& question, std::int64_t fanout, std::int64_t node,
                           const Ids& picked) const {
  const Ids& all = column(node);
  const bool replaced = question.draw == Draw::with_replacement && fanout != -1;
  if (!replaced && (question.draw == Draw::first || picked.size() == all.size())) {
    return std::equal(picked.begin(), picked.end(), all.begin());
  }
  const auto in_column = [&](std::int64_t id) { return std::ranges::binary_search(all, id); };
  return std::ranges::all_of(picked, in_column) &&
         (replaced || std::set(picked.begin(), picked.end()).size() == picked.size());
}

testing::AssertionResult Reference::allows(const Question& question, const Sample& sample) const {
  // Takes the edges that the sample chose, checks each choice, and derives all else afresh.
  Sample right{.node = question.seeds, .num_sampled_nodes = {std::ssize(question.seeds)}};
  std::unordered_map<std::int64_t, std::int64_t> positions;
  for (std::int64_t i = 0; i < std::ssize(right.node); ++i) positions.emplace(right.node[i], i);

  std::int64_t expanded = 0;
  for (const std::int64_t fanout : question.fanouts) {
    const std::int64_t nodes_before = std::ssize(right.node);
    const std::int64_t edges_before = std::ssize(right.edge);
    for (std::int64_t target = question.expand_all ? 0 : expanded; target < nodes_before;
         ++target) {
      const std::int64_t node = right.node[target];
      const std::int64_t count = edges_taken(question.draw, fanout, std::ssize(column(node)));
      if (std::ssize(right.edge) + count > std::ssize(sample.edge)) {
        return testing::AssertionFailure() << "too few edges for node " << node << sample;
      }
      const auto begin = sample.edge.begin() + std::ssize(right.edge);
      const Ids picked(begin, begin + count);
      if (!allows_row(question, fanout, node, picked)) {
        return testing::AssertionFailure() << "node " << node << " at position " << target
                                           << " may not draw " << testing::PrintToString(picked);
      }
      for (const std::int64_t id : picked) {
        const auto [found, added] = positions.emplace(edges_.sources[id], right.node.size());
        if (added) right.node.push_back(edges_.sources[id]);
        right.row.push_back(found->second);
        right.col.push_back(target);
        right.edge.push_back(id);
      }
    }
    expanded = nodes_before;
    right.num_sampled_nodes.push_back(std::ssize(right.node) - nodes_before);
    right.num_sampled_edges.push_back(std::ssize(right.edge) - edges_before);
  }
  if (sample == right) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "got" << sample << "\nbut its edges imply" << right;
}

Sample Reference::subgraph(const Ids& nodes) const {
  std::unordered_map<std::int64_t, std::int64_t> positions;
  for (std::int64_t i = 0; i < std::ssize(nodes); ++i) positions.emplace(nodes[i], i);
  Sample right{.node = nodes, .num_sampled_nodes = {std::ssize(nodes), 0}};
  for (std::int64_t target = 0; target < std::ssize(nodes); ++target) {
    for (const std::int64_t id : column(nodes[target])) {
      const auto source = positions.find(edges_.sources[id]);
      if (source == positions.end()) continue;
      right.row.push_back(source->second);
      right.col.push_back(target);
      right.edge.push_back(id);
    }
  }
  right.num_sampled_edges = {std::ssize(right.edge)};
  return right;
}

}  // namespace hopd::test
