#pragma once

#include "tests/end_to_end/cluster/fixture.h"

namespace hopd::test {

// A graph whose attributes follow from the ids, so that a batch shows whether its rows are right.
struct LabelledGraph {
  static constexpr std::int64_t kColumns = 5;

  explicit LabelledGraph(Edges given, std::int32_t offset = 0)
      : edges(std::move(given)), shift(offset) {
    for (std::int32_t i = 0; i < edges.num_nodes * kColumns; ++i) x.push_back(i + shift);
    marks = first_ids(std::ssize(edges.sources));
  }

  Graph load(const Client& client, Partitioning partition, const std::string& name = "g") const {
    EdgeList list = list_of(edges);
    list.node_attrs.push_back({{"x", DType::int32, {edges.num_nodes, kColumns}}, x.data()});
    list.edge_attrs.push_back({{"mark", DType::int64, {std::ssize(marks)}}, marks.data()});
    return client.load(name, list, {.overwrite = true, .partition = std::move(partition)});
  }

  static SampleOptions options(Device device) {
    return {.fanouts = {6, 4},
            .edge_ids = true,
            .seed = 7,
            .device = device,
            .node_attrs = {"x"},
            .edge_attrs = {"mark"}};
  }

  Sample checked(const Batch& batch) const {
    std::vector<std::int32_t> rows;
    for (const std::int64_t node : batch.node.to_vector())
      rows.insert(rows.end(), x.begin() + node * kColumns, x.begin() + (node + 1) * kColumns);
    const Ids ids = batch.edge.to_vector();
    EXPECT_TRUE(
        std::ranges::equal(batch.node_attrs.at("x").to_bytes(), std::as_bytes(std::span(rows))));
    if (batch.edge_attrs.contains("mark")) {
      EXPECT_TRUE(std::ranges::equal(batch.edge_attrs.at("mark").to_bytes(),
                                     std::as_bytes(std::span(ids))));
    }
    return contents(batch);
  }

  Edges edges;
  std::int32_t shift;
  std::vector<std::int32_t> x;
  Ids marks;
};

}  // namespace hopd::test
