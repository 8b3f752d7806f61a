// A graph as plain lists, which draws random updates and applies them to itself.
#pragma once

#include <hopd/client.h>

#include <array>
#include <random>
#include <set>

#include "tests/support/edge_lists.h"

namespace hopd::test {

class Model {
 public:
  // The seed also chooses the kind of graph: typed or plain, with weights, times, ids and so on.
  explicit Model(std::uint64_t seed);

  // Loads the surviving edges, in their order of arrival.
  Graph load(const Client& client, const std::string& name, LoadOptions options) const;

  // Changes the model, and the graph alike.
  Graph update(const Graph& graph);

  // By relation: the id that each edge of a fresh load has in the updated graph.
  std::vector<Ids> edge_ids() const;

  std::string kind() const;

 private:
  using Row = std::array<float, 3>;

  struct Nodes {
    std::string type;
    bool is_mapped;
    std::vector<std::string> ids{};
    std::vector<Row> x{};
    Ids y{};
    Ids times{};
    std::set<std::int64_t> holes{};
    std::optional<Ids> train{};
  };

  struct Edge {
    std::int64_t source;
    std::int64_t target;
    std::int64_t id;
    double weight;
    std::int64_t time;
    std::int32_t rating;
  };

  struct Relation {
    std::string name;
    std::size_t source_type;
    std::size_t target_type;
    std::vector<Edge> edges{};
    std::int64_t next_id = 0;
  };

  enum class Timed : std::uint8_t { no, edges, nodes };

  class Step;

  std::int64_t below(std::int64_t bound) { return static_cast<std::int64_t>(random_() % bound); }
  bool one_in(int count) { return below(count) == 0; }
  std::int64_t any_node(const Nodes& nodes);
  double any_weight();
  std::int64_t any_time();
  Row any_row();
  Edge any_edge(Relation& relation);
  void add_node(Nodes& nodes, std::string id);
  bool joins(const Relation& relation, const Edge& edge, std::int64_t source,
             std::int64_t target) const;
  void append(Relation& relation, const Edge& edge) const;

  std::mt19937_64 random_;
  bool is_undirected_;
  bool is_coalesced_;
  bool has_weights_;
  bool has_ratings_;
  Timed timed_;
  std::int64_t now_ = 100;
  std::int64_t ids_given_ = 0;
  std::vector<Nodes> types_;
  std::vector<Relation> relations_;
};

}  // namespace hopd::test
