// Random walks, on every device and placement.
#include "tests/end_to_end/fixture.h"
#include "tests/support/chi_square.h"

namespace hopd::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::vector<Ids> rows_of(const Walks& walks) {
  const std::vector<std::byte> bytes = walks.node.to_bytes();
  const auto* next = reinterpret_cast<const std::int64_t*>(bytes.data());
  std::vector<Ids> rows(walks.node.shape()[0]);
  for (Ids& row : rows) {
    row.assign(next, next + walks.node.shape()[1]);
    next += row.size();
  }
  return rows;
}

// Directed, with a triangle, a repeated edge, a self loop, a weight of 0 and the dead end 5.
Edges maze() {
  return {6,
          {1, 2, 3, 0, 2, 4, 0, 1, 1, 2, 0, 5, 1, 3},
          {0, 0, 0, 1, 1, 1, 2, 2, 2, 2, 3, 3, 4, 4},
          {1, 2, 3, 2, 1, 4, 1, 1, 2, 3, 2, 1, 5, 0}};
}

// Of every walk that goes on from `path`, by the definition in Grover and Leskovec's paper.
void add_walk_chances(const Reference& graph, const WalkOptions& options, Ids path, double chance,
                      std::map<Ids, double>& chances) {
  if (std::ssize(path) > options.length) {
    chances[path] += chance;
    return;
  }
  const Edges& edges = graph.edges();
  std::map<std::int64_t, double> steps;
  double total = 0;
  for (const std::int64_t edge : graph.column(path.back())) {
    const std::int64_t next = edges.sources[edge];
    double weight = options.weighted ? edges.weights[edge] : 1;
    if (path.size() > 1) {
      const std::int64_t last = path[path.size() - 2];
      const bool near = std::ranges::any_of(
          graph.column(last), [&](std::int64_t each) { return edges.sources[each] == next; });
      weight /= next == last ? options.p : (near ? 1 : options.q);
    }
    if (weight > 0) steps[next] += weight;
    total += weight;
  }
  if (steps.empty()) steps[path.back()] = total = 1;
  path.emplace_back();
  for (const auto& [next, weight] : steps) {
    path.back() = next;
    add_walk_chances(graph, options, path, chance * weight / total, chances);
  }
}

class Walking : public InEachMode {
 protected:
  static std::vector<Ids> walk(const Graph& graph, const Ids& starts, WalkOptions options) {
    options.device = device();
    options.seed = 7;
    return rows_of(graph.walk(starts, options));
  }
};

TEST_P(Walking, EachPathHasItsExactChance) {
  const Reference reference(maze());
  const Graph graph = load(connect(), maze());
  for (const WalkOptions& options : {WalkOptions{3},
                                     {3, true},
                                     {3, false, 0.25, 4},
                                     {3, false, 4, 0.5},
                                     {3, false, 3, 1},
                                     {3, true, 0.5, 2}}) {
    std::map<Ids, double> chances;
    add_walk_chances(reference, options, {0}, 1, chances);
    std::map<Ids, std::int64_t> counts;
    for (const Ids& path : walk(graph, Ids(60'000, 0), options)) ++counts[path];
    EXPECT_TRUE(as_likely_as(counts, chances))
        << options.weighted << " " << options.p << " " << options.q;
  }
}

TEST_P(Walking, GivesTheCpusBytes) {
  Edges edges = skewed_edges(2000, 30'000, 4);
  for (int i = 0; i < 5000; ++i) edges.add(i % 1999, 1);
  for (std::size_t i = 0; i < edges.sources.size(); ++i)
    edges.weights.push_back(static_cast<double>(i % 5));
  const Graph graph = load(connect(), edges);
  const Graph on_cpu = load(shared_daemon("device = 'cpu'\nthreads = 1").connect(), edges);
  for (WalkOptions options : {WalkOptions{20},
                              {20, true},
                              {8, false, 0.1, 10},
                              {8, true, 5, 0.2},
                              {6, false, 1, 0.001},
                              {6, false, 0.001}}) {
    options.seed = 7;
    EXPECT_TRUE(walk(graph, first_ids(500), options) ==
                rows_of(on_cpu.walk(first_ids(500), options)))
        << options.p;
  }
}

TEST_P(Walking, GoesFromTargetToSourceAndStaysAtADeadEnd) {
  const Graph graph = load(connect(), {4, {1, 2}, {0, 1}, {1, 0}});
  EXPECT_THAT(walk(graph, {0, 2, 3}, {3}), ElementsAre(Ids{0, 1, 2, 2}, Ids(4, 2), Ids(4, 3)));
  EXPECT_THAT(walk(graph, {0}, {3, true}), ElementsAre(Ids{0, 1, 1, 1}));
  EXPECT_THAT(walk(graph, {1, 1}, {0}), ElementsAre(Ids{1}, Ids{1}));
  EXPECT_THAT(walk(graph, {}, {5}), testing::IsEmpty());
}

TEST_P(Walking, KeepsToOneRelationOfATypedGraph) {
  const Graph graph = connect().load_typed(
      "g", {.relations = {{"a:to:b", {0, 1}, {0, 0}}, {"b:next:b", {1, 2}, {0, 1}}}},
      {.overwrite = true, .partition = {Partitioner::hash}});
  EXPECT_THAT(walk(graph, {0}, {.length = 2, .relation = "next"}), ElementsAre(Ids{0, 1, 2}));
  EXPECT_THAT(failure(ErrorCode::invalid_argument, [&] { walk(graph, {0}, {.relation = "to"}); }),
              HasSubstr("within a node type"));
}

INSTANTIATE_TEST_SUITE_P(, Walking,
                         testing::Values(kCpu, kGpu, kGpuPinned, kCpuCluster, kGpuCluster),
                         mode_name);

class WalkingAlone : public Walking {};

// Many a step leaves the hub, and then has to search its column.
TEST_P(WalkingAlone, PastAHubOfAMillionStaysWithinTheDefaultLimits) {
  constexpr std::int64_t kLeaves = 1'000'000;
  Edges edges{kLeaves + 1};
  for (std::int64_t i = 0; i < kLeaves; ++i) {
    const std::int64_t leaf = 1 + i * 7919 % kLeaves;
    edges.add(leaf, 0);
    edges.add(0, leaf);
    edges.add(1 + leaf % kLeaves, leaf);
  }
  // After the hub and a leaf come the hub again or the next leaf, which is near: p alone decides.
  std::map<bool, std::int64_t> returns;
  for (const Ids& path : walk(load(connect(), edges), Ids(5000, 0), {80, false, 0.5, 2})) {
    for (std::size_t i = 2; i < path.size(); ++i) {
      if (path[i - 2] == 0) ++returns[path[i] == 0];
    }
  }
  EXPECT_TRUE(as_likely_as(returns, {{true, 2.0 / 3}, {false, 1.0 / 3}}));
}

INSTANTIATE_TEST_SUITE_P(, WalkingAlone, testing::Values(kCpu, kGpu), mode_name);

TEST(AWalk, WithWrongOptionsIsRefusedByName) {
  const Graph graph = load(shared_daemon(kCpu.config).connect(), small_tree());
  const auto refusal = [&](const WalkOptions& options,
                           ErrorCode code = ErrorCode::invalid_argument) {
    return failure(code, [&] { graph.walk({0}, options); });
  };
  EXPECT_THAT(refusal({1, true}), HasSubstr("weights"));
  EXPECT_THAT(refusal({-1}), HasSubstr("length"));
  EXPECT_THAT(refusal({std::int64_t{1} << 40}, ErrorCode::limit_exceeded), HasSubstr("steps"));
  for (const double bad : std::array<double, 4>{0, -1, NAN, INFINITY}) {
    EXPECT_THAT(refusal({1, false, bad}), HasSubstr("p "));
    EXPECT_THAT(refusal({1, false, 1, bad}), HasSubstr("q "));
  }
  EXPECT_THAT(failure(ErrorCode::node_out_of_range, [&] { graph.walk({5}, {1}); }),
              HasSubstr("is 5"));
}

}  // namespace
}  // namespace hopd::test
