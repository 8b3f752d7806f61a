#include "tests/updates/model.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace hopd::test {
namespace {

// Keeps what a load or an update borrows.
class Borrowed {
 public:
  template <class T>
  const std::vector<T>& keep(std::vector<T> values) {
    const auto kept = std::make_shared<std::vector<T>>(std::move(values));
    kept_.push_back(kept);
    return *kept;
  }

  template <class T>
  AttributeView rows(const char* name, DType dtype, std::vector<T> values) {
    Ids shape{std::ssize(values)};
    if (sizeof(T) > bytes_of(dtype))
      shape.push_back(static_cast<std::int64_t>(sizeof(T) / bytes_of(dtype)));
    return {{name, dtype, shape}, keep(std::move(values)).data()};
  }

 private:
  std::vector<std::shared_ptr<void>> kept_;
};

template <class Item, class Value>
std::vector<Value> column_of(const std::vector<Item>& items, Value Item::* member) {
  std::vector<Value> values(items.size());
  std::ranges::transform(items, values.begin(), member);
  return values;
}

template <class T>
std::vector<T> rows_at(const std::vector<T>& table, const Ids& nodes) {
  std::vector<T> rows(nodes.size());
  std::ranges::transform(nodes, rows.begin(), [&](std::int64_t node) { return table[node]; });
  return rows;
}

}  // namespace

// The low bits of the seed go through the kinds, so that a few seeds cover them.
Model::Model(std::uint64_t seed)
    : random_(seed),
      is_undirected_(seed % 4 >= 2),
      is_coalesced_(seed % 5 >= 3),
      has_weights_(seed % 7 % 3 != 0),
      has_ratings_(seed % 6 != 0),
      timed_(static_cast<Timed>(seed % 3)) {
  const bool is_typed = seed % 2 == 1;
  types_.push_back({is_typed ? "user" : "", one_in(2)});
  relations_.push_back({is_typed ? "user:knows:user" : "", 0, 0});
  if (is_typed) {
    types_.push_back({"item", one_in(2)});
    relations_.push_back({"user:buys:item", 0, 1});
  }
  for (Nodes& nodes : types_) {
    for (std::int64_t count = 20 + below(200); count > 0; --count)
      add_node(nodes, fmt::format("id{}", ids_given_++));
  }
  for (Relation& relation : relations_) {
    for (std::int64_t count = one_in(8) ? 0 : below(3000); count > 0; --count)
      append(relation, any_edge(relation));
    // Edges in column order need no stored ids.
    if (one_in(2)) std::ranges::sort(relation.edges, {}, &Edge::target);
    relation.next_id = 0;
    for (Edge& edge : relation.edges) edge.id = relation.next_id++;
  }
}

std::string Model::kind() const {
  return fmt::format("types {}, mapped {}, undirected {}, coalesced {}, weights {}, times {}",
                     types_.size(), types_[0].is_mapped, is_undirected_, is_coalesced_,
                     has_weights_, static_cast<int>(timed_));
}

// Low numbers are hubs.
std::int64_t Model::any_node(const Nodes& nodes) {
  while (true) {
    const std::int64_t node =
        below(one_in(3) ? std::min<std::int64_t>(std::ssize(nodes.x), 2) : std::ssize(nodes.x));
    if (!nodes.holes.contains(node)) return node;
  }
}

double Model::any_weight() {
  if (one_in(6)) return 0;
  return std::ldexp(static_cast<double>(1 + below(1000)) / 7,
                    one_in(60) ? static_cast<int>(below(200)) - 100 : 0);
}

std::int64_t Model::any_time() { return one_in(10) ? below(now_) : now_ += below(2); }

Model::Row Model::any_row() {
  return {static_cast<float>(below(1000)) / 3, static_cast<float>(below(9)), -1};
}

Model::Edge Model::any_edge(Relation& relation) {
  return {any_node(types_[relation.source_type]),
          any_node(types_[relation.target_type]),
          relation.next_id++,
          any_weight(),
          any_time(),
          static_cast<std::int32_t>(below(1'000'000))};
}

void Model::add_node(Nodes& nodes, std::string id) {
  if (nodes.is_mapped) nodes.ids.push_back(std::move(id));
  nodes.x.push_back(any_row());
  nodes.y.push_back(below(5));
  nodes.times.push_back(any_time());
}

bool Model::joins(const Relation& relation, const Edge& edge, std::int64_t source,
                  std::int64_t target) const {
  const bool either_way = is_undirected_ && relation.source_type == relation.target_type;
  return (edge.source == source && edge.target == target) ||
         (either_way && edge.source == target && edge.target == source);
}

void Model::append(Relation& relation, const Edge& edge) const {
  const auto is_same = [&](const Edge& other) {
    return joins(relation, other, edge.source, edge.target);
  };
  if (!is_coalesced_ || std::ranges::none_of(relation.edges, is_same))
    relation.edges.push_back(edge);
}

std::vector<Ids> Model::edge_ids() const {
  std::vector<Ids> ids;
  ids.reserve(relations_.size() + 1);
  for (const Relation& relation : relations_) ids.push_back(column_of(relation.edges, &Edge::id));
  if (is_undirected_ && relations_.size() > 1) ids.push_back(ids.back());
  return ids;
}

Graph Model::load(const Client& client, const std::string& name, LoadOptions options) const {
  Borrowed borrowed;
  TypedEdgeList graph{.weight_attr = has_weights_ ? "weight" : "",
                      .time_attr = timed_ != Timed::no ? "time" : ""};
  for (const Nodes& nodes : types_) {
    NodeSet& set = graph.node_types.emplace_back(NodeSet{
        nodes.type,
        std::ssize(nodes.x),
        nodes.ids,
        {borrowed.rows("x", DType::float32, nodes.x), borrowed.rows("y", DType::int64, nodes.y)}});
    if (timed_ == Timed::nodes)
      set.attrs.push_back(borrowed.rows("time", DType::int64, nodes.times));
    if (nodes.train) set.splits.push_back({"train", *nodes.train});
    set.unused_ids = borrowed.keep(Ids(nodes.holes.begin(), nodes.holes.end()));
  }
  for (const Relation& relation : relations_) {
    const std::vector<Edge>& edges = relation.edges;
    EdgeSet& set = graph.relations.emplace_back(
        EdgeSet{relation.name, borrowed.keep(column_of(edges, &Edge::source)),
                borrowed.keep(column_of(edges, &Edge::target))});
    if (has_weights_)
      set.attrs.push_back(borrowed.rows("weight", DType::float64, column_of(edges, &Edge::weight)));
    if (timed_ == Timed::edges)
      set.attrs.push_back(borrowed.rows("time", DType::int64, column_of(edges, &Edge::time)));
    if (has_ratings_)
      set.attrs.push_back(borrowed.rows("rating", DType::int32, column_of(edges, &Edge::rating)));
  }
  options.undirected = is_undirected_;
  options.coalesce = is_coalesced_;
  if (types_.size() > 1) return client.load_typed(name, graph, options);
  const NodeSet& nodes = graph.node_types[0];
  const EdgeSet& edges = graph.relations[0];
  return client.load(
      name,
      {edges.sources, edges.targets, nodes.num_nodes, nodes.ids, nodes.attrs, edges.attrs,
       nodes.splits, graph.weight_attr, graph.time_attr, false, nodes.unused_ids},
      options);
}

// One update. Its parts are drawn in the order in which they take effect.
class Model::Step {
 public:
  explicit Step(Model& model) : model_(model), ids_(model.types_.size()) {
    for (const Nodes& nodes : model.types_) update_.nodes.push_back({nodes.type});
    for (const Relation& relation : model.relations_) update_.edges.push_back({relation.name});
  }

  Graph take(const Graph& graph) {
    for (std::size_t i = 0; i < update_.edges.size(); ++i) {
      if (model_.one_in(2)) remove_edges(i);
    }
    for (std::size_t i = 0; i < update_.nodes.size(); ++i) {
      if (model_.one_in(5)) erase_nodes(i);
    }
    for (std::size_t i = 0; i < update_.nodes.size(); ++i) change_nodes(i);
    for (std::size_t i = 0; i < update_.edges.size(); ++i) {
      if (!model_.one_in(4)) add_edges(i);
      if (model_.one_in(4)) change_edges(i);
    }
    if (model_.one_in(12)) add_or_drop_ratings();
    for (std::size_t i = 0; i < ids_.size(); ++i) update_.nodes[i].ids = ids_[i];
    return graph.update(update_);
  }

 private:
  IdView named(std::size_t type, Ids nodes) {
    if (!model_.types_[type].is_mapped) return borrowed_.keep(std::move(nodes));
    for (std::int64_t& node : nodes) {
      const std::string& id = model_.types_[type].ids[node];
      node = std::ranges::find(ids_[type], id) - ids_[type].begin();
      if (node == std::ssize(ids_[type])) ids_[type].push_back(id);
    }
    return borrowed_.keep(std::move(nodes));
  }

  Ids some_nodes(std::size_t type, std::int64_t most) {
    Ids nodes(1 + model_.below(most));
    for (std::int64_t& node : nodes) node = model_.any_node(model_.types_[type]);
    return nodes;
  }

  void remove_edges(std::size_t index) {
    Relation& relation = model_.relations_[index];
    const bool oldest_first = model_.one_in(2);
    Ids sources = some_nodes(relation.source_type, 1);
    Ids targets = some_nodes(relation.target_type, 1);
    for (std::int64_t i = 0, count = model_.below(model_.one_in(6) ? 600 : 12);
         i < std::min(count, std::ssize(relation.edges)); ++i) {
      const Edge& edge =
          relation.edges[oldest_first ? i : model_.below(std::ssize(relation.edges))];
      sources.push_back(edge.source);
      targets.push_back(edge.target);
    }
    for (std::size_t i = 0; i < sources.size(); ++i)
      std::erase_if(relation.edges, [&](const Edge& edge) {
        return model_.joins(relation, edge, sources[i], targets[i]);
      });
    update_.edges[index].removed_sources = named(relation.source_type, sources);
    update_.edges[index].removed_targets = named(relation.target_type, targets);
  }

  void erase_nodes(std::size_t type) {
    Nodes& nodes = model_.types_[type];
    if (nodes.x.size() - nodes.holes.size() < 10) return;
    const Ids erased = some_nodes(type, 3);
    update_.nodes[type].erase = named(type, erased);
    for (const std::int64_t node : erased) {
      if (!nodes.holes.insert(node).second) continue;
      nodes.x[node] = {};
      nodes.y[node] = nodes.times[node] = 0;
      if (nodes.is_mapped) erased_ids_[type].push_back(std::exchange(nodes.ids[node], ""));
      if (nodes.train) std::erase(*nodes.train, node);
      for (Relation& relation : model_.relations_) {
        std::erase_if(relation.edges, [&](const Edge& edge) {
          return (relation.source_type == type && edge.source == node) ||
                 (relation.target_type == type && edge.target == node);
        });
      }
    }
  }

  // An erased id may return as a new node, and a hole may be filled. New nodes get no labels.
  Ids add_nodes(std::size_t type) {
    Nodes& nodes = model_.types_[type];
    Ids added;
    if (!nodes.is_mapped && !nodes.holes.empty() && model_.one_in(2)) {
      added.push_back(nodes.holes.extract(nodes.holes.begin()).value());
      nodes.x[added[0]] = model_.any_row();
    }
    const bool is_a_count = !nodes.is_mapped && added.empty();
    for (std::int64_t count = 1 + model_.below(model_.one_in(10) ? 1500 : 5); count > 0; --count) {
      added.push_back(std::ssize(nodes.x));
      const bool returns = added.size() == 1 && !erased_ids_[type].empty();
      model_.add_node(
          nodes, returns ? erased_ids_[type].front() : fmt::format("id{}", model_.ids_given_++));
    }
    for (const std::int64_t node : added) nodes.y[node] = -1;
    is_a_count ? void(update_.nodes[type].add_count = std::ssize(added))
               : void(update_.nodes[type].add = named(type, added));
    return added;
  }

  void change_nodes(std::size_t type) {
    Nodes& nodes = model_.types_[type];
    NodeUpdate& update = update_.nodes[type];
    const bool has_times = model_.timed_ == Timed::nodes;
    const Ids added = model_.one_in(2) ? add_nodes(type) : Ids();
    if (has_times)
      update.attrs.push_back({borrowed_.rows("time", DType::int64, rows_at(nodes.times, added))});
    if (has_times && model_.one_in(3)) {
      const Ids changed = some_nodes(type, 4);
      for (const std::int64_t node : changed) nodes.times[node] = model_.any_time();
      update.attrs.push_back({borrowed_.rows("time", DType::int64, rows_at(nodes.times, changed)),
                              named(type, changed)});
    }
    const Ids changed = model_.one_in(2) ? some_nodes(type, 30) : Ids();
    for (const std::int64_t node : changed) nodes.x[node] = model_.any_row();
    if (model_.one_in(15)) {
      update.attrs.push_back({borrowed_.rows("x", DType::float32, nodes.x)});
    } else {
      update.attrs.push_back({borrowed_.rows("x", DType::float32, rows_at(nodes.x, added))});
      update.attrs.push_back(
          {borrowed_.rows("x", DType::float32, rows_at(nodes.x, changed)), named(type, changed)});
    }
    if (!model_.one_in(20)) return;
    if (nodes.train && model_.one_in(3)) {
      nodes.train.reset();
      update.drop_splits = {"train"};
    } else {
      update.splits.push_back({"train", named(type, nodes.train.emplace(some_nodes(type, 40)))});
    }
  }

  void set_rows(std::size_t index, const std::vector<Edge>& edges, std::optional<IdView> ids) {
    std::vector<RowUpdate>& attrs = update_.edges[index].attrs;
    if (model_.has_weights_)
      attrs.push_back(
          {borrowed_.rows("weight", DType::float64, column_of(edges, &Edge::weight)), ids});
    if (model_.timed_ == Timed::edges)
      attrs.push_back({borrowed_.rows("time", DType::int64, column_of(edges, &Edge::time)), ids});
    if (model_.has_ratings_)
      attrs.push_back(
          {borrowed_.rows("rating", DType::int32, column_of(edges, &Edge::rating)), ids});
  }

  void add_edges(std::size_t index) {
    Relation& relation = model_.relations_[index];
    const std::int64_t many = model_.one_in(4) ? 12'000 : 1500;  // Threads share the larger.
    std::vector<Edge> edges(1 + model_.below(model_.one_in(6) ? many : 20));
    for (Edge& edge : edges) model_.append(relation, edge = model_.any_edge(relation));
    update_.edges[index].sources = named(relation.source_type, column_of(edges, &Edge::source));
    update_.edges[index].targets = named(relation.target_type, column_of(edges, &Edge::target));
    set_rows(index, edges, std::nullopt);
  }

  void change_edges(std::size_t index) {
    std::vector<Edge>& edges = model_.relations_[index].edges;
    std::vector<Edge> changed;
    for (std::int64_t count = edges.empty() ? 0 : 1 + model_.below(8); count > 0; --count) {
      Edge& edge = model_.one_in(3) ? *std::ranges::max_element(edges, {}, &Edge::weight)
                                    : edges[model_.below(std::ssize(edges))];
      edge.weight = model_.any_weight();
      if (model_.one_in(2)) edge.time = model_.any_time();
      ++edge.rating;
      changed.push_back(edge);
    }
    set_rows(index, changed, borrowed_.keep(column_of(changed, &Edge::id)));
  }

  void add_or_drop_ratings() {
    model_.has_ratings_ = !model_.has_ratings_;
    for (std::size_t i = 0; i < update_.edges.size(); ++i) {
      EdgeUpdate& update = update_.edges[i];
      std::erase_if(update.attrs,
                    [](const RowUpdate& each) { return each.rows.info.name == "rating"; });
      if (!model_.has_ratings_) {
        update.drop_attrs = {"rating"};
        continue;
      }
      std::vector<std::int32_t> by_id(model_.relations_[i].next_id);
      for (const Edge& edge : model_.relations_[i].edges) by_id[edge.id] = edge.rating;
      update.attrs.push_back({borrowed_.rows("rating", DType::int32, by_id)});
    }
  }

  Model& model_;
  Borrowed borrowed_;
  Update update_;
  std::vector<std::vector<std::string>> ids_;
  std::map<std::size_t, std::vector<std::string>> erased_ids_;
};

Graph Model::update(const Graph& graph) { return Step(*this).take(graph); }

}  // namespace hopd::test
