// Blocks are the same sample in another layout, on every device and placement.
#include <cstring>
#include <deque>
#include <numeric>
#include <random>

#include "tests/end_to_end/fixture.h"

namespace hopd::test {
namespace {

using testing::HasSubstr;

template <class T>
std::vector<T> values_of(const Tensor& tensor) {
  const std::vector<std::byte> bytes = tensor.to_bytes();
  std::vector<T> values(bytes.size() / sizeof(T));
  std::ranges::copy(bytes, reinterpret_cast<std::byte*>(values.data()));
  return values;
}

Ids numbers_of(const Tensor& tensor) {
  const auto values = values_of<std::int32_t>(tensor);
  return {values.begin(), values.end()};
}

template <class T>
std::vector<T> slice(const std::vector<T>& values, std::int64_t begin, std::int64_t end,
                     std::size_t room, T padding = {}) {
  std::vector<T> part(values.begin() + begin, values.begin() + end);
  EXPECT_GE(room, part.size());
  part.resize(room, padding);
  return part;
}

std::int64_t sum_of_first(const Ids& counts, std::size_t many) {
  return std::accumulate(counts.begin(), counts.begin() + std::ssize(std::span(counts).first(many)),
                         std::int64_t{0});
}

Ids offsets_by(const Ids& keys, std::int64_t count) {
  Ids offsets(count + 1);
  for (const std::int64_t key : keys) ++offsets.at(key + 1);
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  return offsets;
}

// What the blocks must hold, worked out from the same sample as an edge list.
class Comparison {
 public:
  Comparison(const Graph& graph, const std::vector<TypedIds>& seeds, const SampleOptions& options)
      : info_(graph.info()),
        options_(options),
        asked_(options.blocks.value()),
        batch_(graph.sample_typed(seeds, options)) {
    SampleOptions as_list = options;
    as_list.blocks.reset();
    as_list.node_attrs.emplace_back("x");
    list_ = graph.sample_typed(seeds, as_list);
    hops_ = options.fanouts.size();
    for (const NodeTypeInfo& type : info_.node_types) check_nodes(type.name);
    for (const RelationInfo& relation : info_.relations) {
      for (std::size_t hop = 0; hop < hops_; ++hop) check_block(relation, hop);
    }
  }

 private:
  const SampledNodes& nodes(const Batch& batch, const std::string& type) const {
    return info_.is_typed() ? batch.node_types.at(type) : batch;
  }
  const SampledEdges& edges(const Batch& batch, const std::string& relation) const {
    return info_.is_typed() ? batch.relations.at(relation) : batch;
  }
  std::int64_t nodes_by(const std::string& type, std::size_t level) const {
    return sum_of_first(nodes(list_, type).num_sampled_nodes, level + 1);
  }

  void check_nodes(const std::string& type) const {
    const SampledNodes& got = nodes(batch_, type);
    const SampledNodes& listed = nodes(list_, type);
    const std::int64_t count = nodes_by(type, hops_ - (asked_.aggregate ? 1 : 0));
    const std::size_t room = asked_.padded_nodes.empty() ? count : got.node.size();
    const Ids ids = listed.node.to_vector();
    EXPECT_EQ(got.node.to_vector(), slice(ids, 0, count, room, count > 0 ? ids[0] : 0));
    if (!listed.batch.empty()) {
      EXPECT_EQ(got.batch.to_vector(), slice(listed.batch.to_vector(), 0, count, room));
    }
    EXPECT_EQ(values_of<std::int64_t>(got.node_attrs.at("y")),
              slice(values_of<std::int64_t>(listed.node_attrs.at("y")), 0, count, room));
    const std::int64_t width = got.own_features.value().count;
    EXPECT_EQ(columns_of(got, got.own_features.value()),
              slice(values_of<float>(listed.node_attrs.at("x")), 0, count * width, room * width));
  }

  static std::vector<float> columns_of(const SampledNodes& nodes, Columns columns) {
    const std::vector<float> all = values_of<float>(nodes.features.value());
    std::vector<float> some;
    for (auto row = all.begin(); row < all.end(); row += nodes.features.value().shape()[1])
      some.insert(some.end(), row + columns.first, row + columns.first + columns.count);
    return some;
  }

  void check_block(const RelationInfo& relation, std::size_t hop) const {
    SCOPED_TRACE(relation.name + " in hop " + std::to_string(hop));
    const SampledEdges& listed = edges(list_, relation.name);
    const Block& block = edges(batch_, relation.name).blocks.at(hops_ - 1 - hop);
    const std::int64_t begin =
        options_.frontier == Frontier::all ? sum_of_first(listed.num_sampled_edges, hop) : 0;
    const std::int64_t end = sum_of_first(listed.num_sampled_edges, hop + 1);
    const Ids sources = slice(listed.row.to_vector(), begin, end, end - begin);
    const Ids targets = slice(listed.col.to_vector(), begin, end, end - begin);
    EXPECT_EQ(block.num_edges, end - begin);
    EXPECT_GE(block.num_targets, nodes_by(relation.target_type, hop));
    EXPECT_EQ(numbers_of(block.offsets), offsets_by(targets, block.num_targets));
    if (asked_.aggregate && hop + 1 == hops_)
      return check_aggregate(relation, block, sources, targets);

    const std::size_t room =
        asked_.padded_edges.empty() ? sources.size() : block.sources.shape()[0];
    EXPECT_EQ(numbers_of(block.sources), slice(sources, 0, end - begin, room));
    EXPECT_EQ(values_of<std::int64_t>(block.edge),
              slice(listed.edge.to_vector(), begin, end, room));
    EXPECT_EQ(values_of<double>(block.edge_attrs.at("weight")),
              slice(values_of<double>(listed.edge_attrs.at("weight")), begin, end, room));
    Ids order = first_ids(end - begin);
    std::ranges::sort(order, {}, [&](std::int64_t edge) { return std::pair(sources[edge], edge); });
    EXPECT_EQ(numbers_of(block.transposed_offsets), offsets_by(sources, block.num_sources));
    EXPECT_EQ(numbers_of(block.transposed_edges), slice(order, 0, end - begin, room));
    for (std::int64_t& edge : order) edge = targets[edge];
    EXPECT_EQ(numbers_of(block.transposed_targets), slice(order, 0, end - begin, room));
  }

  void check_aggregate(const RelationInfo& relation, const Block& block, const Ids& sources,
                       const Ids& targets) const {
    const std::vector<float> x =
        values_of<float>(nodes(list_, relation.source_type).node_attrs.at("x"));
    const std::int64_t width = block.aggregated.value().count;
    std::vector<float> expected(block.num_targets * width);
    Ids degrees(block.num_targets);
    for (std::size_t edge = 0; edge < sources.size(); ++edge) {
      const bool is_first = degrees[targets[edge]]++ == 0;
      for (std::int64_t column = 0; column < width; ++column) {
        float& cell = expected[targets[edge] * width + column];
        const float value = x[sources[edge] * width + column];
        cell = asked_.aggregate != Reduce::max ? cell + value
                                               : (is_first ? value : std::max(cell, value));
      }
    }
    for (std::size_t i = 0; asked_.aggregate == Reduce::mean && i < expected.size(); ++i)
      expected[i] /= static_cast<float>(std::max<std::int64_t>(degrees[i / width], 1));
    EXPECT_EQ(columns_of(nodes(batch_, relation.target_type), block.aggregated.value()), expected);
  }

  const GraphInfo& info_;
  SampleOptions options_;
  BlockOptions asked_;
  Batch batch_;
  Batch list_;
  std::size_t hops_ = 0;
};

class Blocks : public InEachMode {
 protected:
  template <class T>
  AttributeView random_rows(const char* name, DType dtype, Ids shape, int least, int most) {
    const auto count =
        std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
    auto* const values = reinterpret_cast<T*>(kept_.emplace_back(count * sizeof(T) + 1).data());
    std::uniform_int_distribution<int> draw(least, most);
    std::generate_n(values, count, [&] {
      return static_cast<T>(draw(random_)) / (std::is_same_v<T, float> ? T{7} : T{1});
    });
    return {{name, dtype, std::move(shape)}, values};
  }

  NodeSet node_set(const char* type, std::int64_t count, std::int64_t width) {
    return {.type = type,
            .attrs = {random_rows<float>("x", DType::float32, {count, width}, -1000, 1000),
                      random_rows<std::int64_t>("y", DType::int64, {count}, 1, 9)}};
  }

  // Node 0 is a hub both ways. Some weights are 0, which leaves gaps among the picks.
  EdgeSet edge_set(const char* relation, int count, int sources, int targets) {
    const auto ends = [&](int nodes, int hub_every) -> const Ids& {
      Ids& ids = ends_.emplace_back(count);
      for (int i = 0; i < count; ++i)
        ids[i] = i % hub_every == 0 ? 0 : static_cast<std::int64_t>(random_() % nodes);
      return ids;
    };
    return {relation,
            ends(sources, 5),
            ends(targets, 7),
            {random_rows<double>("weight", DType::float64, {count}, 0, 3),
             random_rows<std::int64_t>("time", DType::int64, {count}, 0, 99)}};
  }

  // Its last nodes have no edges.
  Graph plain(const Client& client, const std::vector<AttributeView>& attrs) {
    random_.seed(2);
    const EdgeSet edges = edge_set("", 30'000, 2900, 2900);
    return client.load("blocks",
                       {.sources = edges.sources,
                        .targets = edges.targets,
                        .node_attrs = attrs,
                        .edge_attrs = edges.attrs,
                        .weight_attr = "weight",
                        .time_attr = "time"},
                       {.overwrite = true, .partition = {Partitioner::hash}});
  }

  Graph typed() {
    return connect().load_typed("blocks",
                                {.node_types = {node_set("user", 900, 12), node_set("item", 400, 5),
                                                node_set("shop", 3, 1)},
                                 .relations = {edge_set("user:buys:item", 6000, 900, 400),
                                               edge_set("shop:sells:item", 0, 3, 400),
                                               edge_set("item:suits:user", 3000, 400, 850),
                                               edge_set("user:follows:user", 2000, 900, 850),
                                               edge_set("item:fills:shop", 50, 400, 3)},
                                 .weight_attr = "weight",
                                 .time_attr = "time"},
                                {.overwrite = true, .partition = {Partitioner::hash}});
  }

  // Each way to draw, with some aggregation and padding, in turn.
  static void compare_all(const Graph& graph, const std::vector<TypedIds>& seeds) {
    std::size_t count = 0;
    for (const TypedIds& each : seeds) count += each.ids.size();
    const std::array<std::optional<Reduce>, 4> reductions{std::nullopt, Reduce::mean, Reduce::sum,
                                                          Reduce::max};
    std::size_t turn = 0;
    for (SampleOptions options :
         std::vector<SampleOptions>{{.fanouts = {5, 4, 3}},
                                    {.fanouts = {-1}},
                                    {.fanouts = {3, 0}},
                                    {.fanouts = {70, 2}},
                                    {.fanouts = {4, 4}, .strategy = Strategy::weighted},
                                    {.fanouts = {4, 4}, .replace = true},
                                    {.fanouts = {3, 3, 2}, .frontier = Frontier::all},
                                    {.fanouts = {3, 3}, .seed_times = Ids(count, 50)}}) {
      options.edge_ids = true;
      options.seed = 5;
      options.device = device();
      options.node_attrs = {"y"};
      options.edge_attrs = {"weight"};
      for (const std::optional<Reduce> reduce : {reductions[0], reductions.at(1 + turn++ % 3)}) {
        SCOPED_TRACE("way " + std::to_string(turn) + (reduce ? ", aggregated" : ""));
        BlockOptions& blocks =
            options.blocks.emplace(BlockOptions{.features = "x", .aggregate = reduce});
        if ((turn + (reduce ? 1 : 0)) % 2 == 0) {
          for (const auto& type : graph.info().node_types)
            blocks.padded_nodes[type.name].assign(options.fanouts.size() + 1, 100);
          for (const auto& each : graph.info().relations)
            blocks.padded_edges[each.name].assign(options.fanouts.size(), 500);
        }
        const Comparison comparison(graph, seeds, options);
      }
    }
  }

  std::mt19937 random_{1};
  std::deque<std::vector<std::byte>> kept_;
  std::deque<Ids> ends_;
};

TEST_P(Blocks, AreTheSampleOfAPlainGraph) {
  const Graph graph = plain(connect(), node_set("", 3000, 20).attrs);
  Ids seeds = first_ids(300);
  seeds.insert(seeds.end(), {7, 7, 2999});
  compare_all(graph, {{"", seeds}});
  const Comparison of_none(graph, {{"", Ids{}}},
                           {.fanouts = {2, 2},
                            .edge_ids = true,
                            .device = device(),
                            .node_attrs = {"y"},
                            .edge_attrs = {"weight"},
                            .blocks = BlockOptions{.features = "x", .aggregate = Reduce::mean}});
}

TEST_P(Blocks, AreTheSampleOfATypedGraph) {
  const Ids users{0, 3, 3, 899, 17};
  const Ids items = first_ids(60);
  compare_all(typed(), {{"item", items}, {"user", users}});
}

// Random bytes hold NaNs, infinities and subnormal numbers.
TEST_P(Blocks, HaveTheCpusBytesForEveryTypeOfFeatures) {
  std::vector<AttributeView> attrs;
  for (const DType dtype : {DType::float32, DType::bfloat16, DType::float16, DType::float64,
                            DType::int8, DType::uint64}) {
    for (const std::int64_t width : {8, 3}) {
      AttributeView view = random_rows<std::uint8_t>(
          "", dtype, {3000 * width * static_cast<std::int64_t>(bytes_of(dtype))}, 0, 255);
      view.info = {"f" + std::to_string(attrs.size()), dtype, {3000, width}};
      attrs.push_back(view);
    }
  }
  const Graph graph = plain(connect(), attrs);
  const Graph on_cpu = plain(shared_daemon("device = 'cpu'\nthreads = 1").connect(), attrs);
  for (std::size_t i = 0; i < 3 * attrs.size(); ++i) {
    SampleOptions options{.fanouts = {3, 3},
                          .seed = i,
                          .blocks = BlockOptions{
                              attrs[i / 3].info.name,
                              std::array{DType::float32, DType::bfloat16, DType::float16}.at(i % 3),
                              static_cast<Reduce>((i + i / 3) % 3)}};
    const Batch expected = on_cpu.sample(first_ids(100), options);
    options.device = device();
    EXPECT_TRUE(graph.sample(first_ids(100), options).features.value().to_bytes() ==
                expected.features.value().to_bytes())
        << i;
  }
}

TEST_P(Blocks, ShareABurstWithEdgeListsAndComeInFewShapes) {
  const Graph graph = plain(connect(), node_set("", 3000, 20).attrs);
  const SampleOptions as_list{.fanouts = {5, 5}, .seed = 1, .device = device()};
  SampleOptions options = as_list;
  options.blocks = {.features = "x",
                    .aggregate = Reduce::sum,
                    .padded_nodes = {{"", {-1, 150, 0}}},
                    .padded_edges = {{"", {250, 0}}}};
  BatchQueue queue = graph.queue({.read_ahead = 40});
  const auto seeds_of = [](std::int64_t batch) {
    Ids seeds(50);
    std::iota(seeds.begin(), seeds.end(), 50 * batch);
    return seeds;
  };
  for (std::int64_t i = 0; i < 40; ++i) {
    const Ids seeds = seeds_of(i / 2);
    queue.push({{"", seeds}}, i % 2 == 0 ? options : as_list);
  }
  for (std::int64_t i = 0; i < 20; ++i) {
    const Batch batch = queue.pop();
    EXPECT_EQ(batch.node.size(), 256);
    EXPECT_EQ(batch.blocks.back().num_targets, 50);
    EXPECT_TRUE(batch.features.value().to_bytes() ==
                graph.sample(seeds_of(i), options).features.value().to_bytes());
    EXPECT_EQ(contents(queue.pop()), contents(graph.sample(seeds_of(i), as_list)));
  }
}

INSTANTIATE_TEST_SUITE_P(, Blocks,
                         testing::Values(kCpu, kGpu, kGpuToHost, kGpuPinned, kCpuCluster,
                                         kGpuClusterTwoEngines),
                         mode_name);

TEST(ABlockRequest, ThatCannotBeMetIsRefusedWithItsCause) {
  const std::vector<float> x(5);
  const Graph graph =
      shared_daemon(kCpu.config)
          .connect()
          .load_typed(
              "g",
              {.node_types = {{.type = "b", .attrs = {{{"x", DType::float32, {5}}, x.data()}}}},
               .relations = {{"a:to:b", {0, 1}, {0, 0}}}},
              {.overwrite = true});
  const auto refusal = [&](const BlockOptions& blocks,
                           ErrorCode code = ErrorCode::invalid_argument) {
    return failure(code,
                   [&] { graph.sample_typed({{"b", {0}}}, {.fanouts = {2}, .blocks = blocks}); });
  };
  EXPECT_THAT(refusal({"z"}), HasSubstr("no node attribute 'z'"));
  EXPECT_THAT(refusal({"x", DType::int8}), HasSubstr("bfloat16"));
  EXPECT_THAT(refusal({.aggregate = Reduce::sum}), HasSubstr("needs features"));
  EXPECT_THAT(refusal({.features = "x", .aggregate = Reduce::sum}),
              HasSubstr("'a' has no features"));
  EXPECT_THAT(refusal({.padded_nodes = {{"b", {1}}}}), HasSubstr("Give 2"));
  EXPECT_THAT(refusal({.padded_edges = {{"to", {-2}}}}), HasSubstr("-2 rows"));
  EXPECT_THAT(refusal({.padded_edges = {{"to", {INT32_MAX}}}}, ErrorCode::quota_exceeded),
              HasSubstr("quota"));
}

}  // namespace
}  // namespace hopd::test
