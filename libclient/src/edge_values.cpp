#include "libclient/src/edge_values.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "libclient/protocol/limits.h"
#include "libclient/protocol/text.h"
#include "libclient/src/attributes.h"

namespace hopd::detail {
namespace {

using protocol::quote;

const AttributeView* view_named(const std::vector<AttributeView>& views, const std::string& name) {
  const auto found =
      std::ranges::find(views, name, [](const auto& each) { return each.info.name; });
  return name.empty() || found == views.end() ? nullptr : &*found;
}

void check_is_one_number_a_row(const AttributeView* view, const std::string& name, const char* what,
                               const char* owner) {
  if (name.empty()) return;
  if (view == nullptr) {
    throw Error(ErrorCode::invalid_argument,
                fmt::format("there is no {} attribute {} to take {} from. Load the graph with it.",
                            owner, quote(name), what));
  }
  const std::vector<std::int64_t>& shape = view->info.shape;
  const bool flat =
      !shape.empty() && std::count(shape.begin() + 1, shape.end(), 1) + 1 == std::ssize(shape);
  if (flat && view->info.dtype != DType::float16 && view->info.dtype != DType::bfloat16) return;
  throw Error(ErrorCode::invalid_argument,
              fmt::format("attribute {} is {} [{}], and cannot hold {}. Give one integer, float32 "
                          "or float64 a row.",
                          quote(name), name_of(view->info.dtype), fmt::join(shape, ", "), what));
}

// use(value), with the value in its own type.
template <class Use>
auto read_row(const AttributeView& view, std::size_t row, Use use) {
  const auto as = [&]<class T>(T value) {
    std::memcpy(&value, static_cast<const std::byte*>(view.data) + row * sizeof(T), sizeof(T));
    return use(value);
  };
  switch (view.info.dtype) {
    case DType::int8:
      return as(std::int8_t{});
    case DType::int16:
      return as(std::int16_t{});
    case DType::uint16:
      return as(std::uint16_t{});
    case DType::int32:
      return as(std::int32_t{});
    case DType::uint32:
      return as(std::uint32_t{});
    case DType::int64:
      return as(std::int64_t{});
    case DType::uint64:
      return as(std::uint64_t{});
    case DType::float32:
      return as(float{});
    case DType::float64:
      return as(double{});
    default:
      return as(std::uint8_t{});
  }
}

// An integer that orders as the number does.
std::int64_t ordered(double time) {
  const auto magnitude = std::bit_cast<std::int64_t>(std::abs(time));
  return time < 0 ? -magnitude : magnitude;
}

double weight_at(const AttributeView& weights, std::size_t edge) {
  const double weight =
      read_row(weights, edge, [](auto value) { return static_cast<double>(value); });
  if (std::isfinite(weight) && weight >= 0) return weight;
  throw Error(ErrorCode::invalid_argument,
              fmt::format("edge {} has the weight {} in {}. Give finite weights of 0 or more.",
                          edge, weight, quote(weights.info.name)));
}

std::int64_t time_at(const AttributeView& times, std::size_t row) {
  return read_row(times, row, [&]<class T>(T value) -> std::int64_t {
    if constexpr (std::is_floating_point_v<T>) {
      if (!std::isnan(value)) return ordered(value);
    } else {
      if (std::in_range<std::int64_t>(value)) return static_cast<std::int64_t>(value);
    }
    throw Error(ErrorCode::invalid_argument,
                fmt::format("row {} of {} holds {}, which is no time. Give an int64 or a float.",
                            row, quote(times.info.name), value));
  });
}

template <class T>
std::int64_t key_of(T time, bool among_floats) {
  // A long double holds every value of both types.
  static_assert(std::numeric_limits<long double>::digits >= 64);
  const auto exact = static_cast<long double>(time);
  if (among_floats && static_cast<double>(time) == exact) return ordered(static_cast<double>(time));
  if (!among_floats && exact >= -0x1p63L && exact < 0x1p63L && std::floor(exact) == exact) {
    return static_cast<std::int64_t>(time);
  }
  throw Error(ErrorCode::invalid_argument,
              fmt::format("the seed time {} is no exact {}, as the graph's times are. Convert it.",
                          time, among_floats ? "float64" : "int64"));
}

}  // namespace

EdgeValues::EdgeValues(const EdgeList& edges, bool undirected)
    : weights_(view_named(edges.edge_attrs, edges.weight_attr)),
      times_(view_named(edges.edge_attrs, edges.time_attr)),
      times_of_nodes_(times_ == nullptr && !edges.time_attr.empty()),
      undirected_(undirected) {
  if (times_of_nodes_) times_ = view_named(edges.node_attrs, edges.time_attr);
  check_is_one_number_a_row(weights_, edges.weight_attr, "weights", "edge");
  check_is_one_number_a_row(times_, edges.time_attr, "times", "edge or node");
}

void EdgeValues::describe(wire::RelationT& relation) const {
  if (weights_ != nullptr) relation.weight_attr = weights_->info.name;
  if (times_ != nullptr) relation.time_attr = times_->info.name;
  relation.times_of_nodes = times_of_nodes_;
}

void EdgeValues::add_to(wire::LoadEdgesT& piece, std::size_t first) const {
  for (std::size_t i = 0; i < piece.sources.size() && !empty(); ++i) {
    if (weights_ != nullptr) piece.weights.push_back(weight_at(*weights_, first + i));
    if (times_ == nullptr) continue;
    piece.times.push_back(time_at(*times_, times_of_nodes_ ? piece.sources[i] : first + i));
    if (!times_of_nodes_ || !undirected_) continue;
    const std::uint32_t target = piece.targets[i];
    piece.reverse_times.push_back(target == protocol::kLeftOut ? 0 : time_at(*times_, target));
  }
}

std::vector<std::int64_t> time_keys(const Times& times, const GraphInfo& graph) {
  if (graph.time_attr.empty()) {
    throw Error(
        ErrorCode::invalid_argument,
        fmt::format("there are seed times, but graph '{}' has no times. Load it with --time.",
                    graph.name));
  }
  const wire::Domain domain = graph.times_of_nodes ? wire::Domain::node : wire::Domain::edge;
  const bool among_floats =
      name_of(find_attribute(graph, domain, graph.time_attr).dtype).starts_with("float");
  std::vector<std::int64_t> keys;
  std::visit(
      [&](const auto& given) {
        for (const auto time : given) keys.push_back(key_of(time, among_floats));
      },
      times);
  return keys;
}

}  // namespace hopd::detail
