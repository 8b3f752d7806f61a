#include "libclient/src/upload/edge_values.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "libclient/protocol/edge_values.h"
#include "libclient/protocol/limits.h"
#include "libclient/protocol/text.h"
#include "libclient/src/graph/times.h"

namespace hopd::detail {
namespace {

using protocol::quote;

const AttributeView* view_named(const std::vector<AttributeView>& views, const std::string& name) {
  const auto found =
      std::ranges::find(views, name, [](const auto& each) { return each.info.name; });
  return name.empty() || found == views.end() ? nullptr : &*found;
}

void check_is_one_number_a_row(const AttributeView* view, const char* what) {
  if (view == nullptr) return;
  if (!view->parts.empty()) {
    throw Error(ErrorCode::invalid_argument,
                fmt::format("attribute {} is in parts, and cannot hold {}. Give it as one array.",
                            quote(view->info.name), what));
  }
  const std::vector<std::int64_t>& shape = view->info.shape;
  const bool flat =
      !shape.empty() && std::count(shape.begin() + 1, shape.end(), 1) + 1 == std::ssize(shape);
  if (flat && view->info.dtype != DType::float16 && view->info.dtype != DType::bfloat16) return;
  throw Error(
      ErrorCode::invalid_argument,
      fmt::format("attribute {} is {} [{}], and cannot hold {}. Give one integer, float32 "
                  "or float64 a row.",
                  quote(view->info.name), name_of(view->info.dtype), fmt::join(shape, ", "), what));
}

}  // namespace

EdgeValues::EdgeValues(const GraphToSend& graph, const RelationToSend& edges, bool undirected)
    : weights_(view_named(edges.attrs, graph.weight_attr)),
      times_(view_named(edges.attrs, graph.time_attr)),
      undirected_(undirected) {
  if (times_ == nullptr) {
    times_ = view_named(graph.node_types[edges.source_type].attrs, graph.time_attr);
    times_of_nodes_ = times_ != nullptr;
  }
  check_is_one_number_a_row(weights_, "weights");
  check_is_one_number_a_row(times_, "times");
}

void check_roles(const GraphToSend& graph) {
  bool has_weights = false;
  std::set<bool> kinds_of_time;
  for (const RelationToSend& edges : graph.relations) {
    naming_the_owner(edges.relation, [&] {
      const EdgeValues values(graph, edges, false);
      has_weights |= values.weights() != nullptr;
      if (values.times() != nullptr) kinds_of_time.insert(is_float(values.times()->info.dtype));
    });
  }
  const auto require = [](bool holds, const std::string& name, const char* what,
                          const char* owner) {
    if (holds || name.empty()) return;
    throw Error(ErrorCode::invalid_argument,
                fmt::format("there is no {} attribute {} to take {} from. Load the graph with it.",
                            owner, quote(name), what));
  };
  require(has_weights, graph.weight_attr, "weights", "edge");
  require(!kinds_of_time.empty(), graph.time_attr, "times", "edge or node");
  if (kinds_of_time.size() < 2) return;
  throw Error(
      ErrorCode::invalid_argument,
      fmt::format("{} holds integers in some places and floats in others. Give all times one type.",
                  quote(graph.time_attr)));
}

void EdgeValues::describe(wire::RelationT& relation) const {
  if (weights_ != nullptr) relation.weight_attr = weights_->info.name;
  if (times_ != nullptr) relation.time_attr = times_->info.name;
  relation.times_of_nodes = times_of_nodes_;
}

void EdgeValues::add_to(wire::LoadEdgesT& piece, std::size_t first) const {
  for (std::size_t i = 0; i < piece.sources.size() && !empty(); ++i) {
    if (weights_ != nullptr) piece.weights.push_back(protocol::weight_at(*weights_, first + i));
    if (times_ == nullptr) continue;
    piece.times.push_back(
        protocol::time_at(*times_, times_of_nodes_ ? piece.sources[i] : first + i));
    if (!times_of_nodes_ || !undirected_) continue;
    const std::uint32_t target = piece.targets[i];
    piece.reverse_times.push_back(
        target == protocol::kLeftOut ? 0 : protocol::time_at(*times_, target));
  }
}

}  // namespace hopd::detail
