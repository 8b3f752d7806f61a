#include "tests/support/reference.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

namespace hopd::test {
namespace {

std::int64_t edges_taken(Draw draw, std::int64_t fanout, std::int64_t degree) {
  if (fanout == -1) return degree;
  if (draw == Draw::with_replacement) return degree > 0 ? fanout : 0;
  return std::min(fanout, degree);
}

bool allows_row(Draw draw, std::int64_t fanout, Ids all, const Ids& picked) {
  const bool replaced = draw == Draw::with_replacement && fanout != -1;
  if (draw == Draw::last) return std::equal(picked.rbegin(), picked.rend(), all.rbegin());
  if (!replaced && (draw == Draw::first || picked.size() == all.size())) {
    return std::equal(picked.begin(), picked.end(), all.begin());
  }
  if (!std::ranges::is_sorted(all)) std::ranges::sort(all);
  const auto in_column = [&](std::int64_t id) { return std::ranges::binary_search(all, id); };
  return std::ranges::all_of(picked, in_column) &&
         (replaced || std::set(picked.begin(), picked.end()).size() == picked.size());
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Sample& sample) {
  return out << "\n node " << testing::PrintToString(sample.node) << "\n row "
             << testing::PrintToString(sample.row) << "\n col "
             << testing::PrintToString(sample.col) << "\n edge "
             << testing::PrintToString(sample.edge) << "\n nodes a hop "
             << testing::PrintToString(sample.num_sampled_nodes) << "\n edges a hop "
             << testing::PrintToString(sample.num_sampled_edges) << "\n batch "
             << testing::PrintToString(sample.batch);
}

Reference::Reference(Edges edges) : edges_(std::move(edges)), columns_(edges_.num_nodes) {
  for (std::int64_t id = 0; id < std::ssize(edges_.targets); ++id) {
    columns_.at(edges_.targets[id]).push_back(id);
  }
  if (edges_.times.empty()) return;
  for (Ids& ids : columns_) {
    std::ranges::sort(ids, {}, [&](std::int64_t id) { return std::pair(edges_.times[id], id); });
  }
}

Ids Reference::eligible(const Question& question, std::int64_t node, std::int64_t tree) const {
  Ids ids = column(node);
  std::erase_if(ids, [&](std::int64_t id) {
    if (question.by_weight && edges_.weights[id] == 0) return true;
    if (question.seed_times.empty()) return false;
    return question.strict ? edges_.times[id] >= question.seed_times[tree]
                           : edges_.times[id] > question.seed_times[tree];
  });
  return ids;
}

testing::AssertionResult Reference::allows(const Question& question, const Sample& sample) const {
  // Takes the edges that the sample chose, checks each choice, and derives all else afresh.
  Sample right{.node = question.seeds, .num_sampled_nodes = {std::ssize(question.seeds)}};
  if (question.disjoint) right.batch = first_ids(std::ssize(right.node));
  const auto tree_of = [&](std::int64_t at) { return question.disjoint ? right.batch[at] : 0; };
  std::map<std::pair<std::int64_t, std::int64_t>, std::int64_t> positions;
  for (std::int64_t i = 0; i < std::ssize(right.node); ++i) {
    positions.insert({{tree_of(i), right.node[i]}, i});
  }

  std::int64_t expanded = 0;
  for (const std::int64_t fanout : question.fanouts) {
    const std::int64_t nodes_before = std::ssize(right.node);
    const std::int64_t edges_before = std::ssize(right.edge);
    for (std::int64_t target = question.expand_all ? 0 : expanded; target < nodes_before;
         ++target) {
      const std::int64_t node = right.node[target];
      const std::int64_t tree = tree_of(target);
      const Ids all = eligible(question, node, tree);
      const std::int64_t count = edges_taken(question.draw, fanout, std::ssize(all));
      if (std::ssize(right.edge) + count > std::ssize(sample.edge)) {
        return testing::AssertionFailure() << "too few edges for node " << node << sample;
      }
      const auto begin = sample.edge.begin() + std::ssize(right.edge);
      const Ids picked(begin, begin + count);
      if (!allows_row(question.draw, fanout, all, picked)) {
        return testing::AssertionFailure() << "node " << node << " at position " << target
                                           << " may not draw " << testing::PrintToString(picked);
      }
      for (const std::int64_t id : picked) {
        const auto [found, added] =
            positions.insert({{tree, edges_.sources[id]}, std::ssize(right.node)});
        if (added) right.node.push_back(edges_.sources[id]);
        if (added && question.disjoint) right.batch.push_back(tree);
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
