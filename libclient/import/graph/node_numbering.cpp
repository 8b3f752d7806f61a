#include "libclient/import/graph/node_numbering.h"

#include <fmt/format.h>

#include <algorithm>

#include "libclient/import/graph/edge_collector.h"
#include "libclient/import/io/fault.h"
#include "libclient/import/text/fields.h"
#include "libclient/protocol/array_names.h"

namespace hopd::import {
namespace {

bool is_padded(std::string_view id) { return id.size() > 1 && id.front() == '0'; }

std::optional<std::uint32_t> node_number_in(std::string_view id) {
  const std::optional<std::uint32_t> number = protocol::number_in<std::uint32_t>(id);
  return number && *number < protocol::kMaxNodes && !is_padded(id) ? number : std::nullopt;
}

// Whether `id` suggests a row of totals or of units, and not a node.
bool marks_another_row(std::string_view id) {
  constexpr std::array<std::string_view, 5> kMarks{"-", "?", "total", "totals", "grand total"};
  return means_missing(id) || std::ranges::count(kMarks, lowered(id)) > 0;
}

}  // namespace

NodeNumbering::NodeNumbering(NodeFile& nodes, const ReadOptions& options)
    : nodes_(nodes),
      policy_(nodes.range == NodeRange::to_largest && nodes.ids.empty() ? IdPolicy::keep
                                                                        : options.ids),
      limits_(options.limits),
      first_added_(static_cast<std::uint32_t>(nodes.num_nodes)) {}

const NodeFinder& NodeNumbering::finder() {
  if (finder_) return *finder_;
  is_hole_.resize(nodes_.holes.empty() ? 0 : first_added_);
  for (const std::uint32_t hole : nodes_.holes) is_hole_.at(hole) = true;
  has_padded_ids_ = nodes_.elsewhere.is_mapped || std::ranges::any_of(nodes_.ids, is_padded);
  takes_names_ = finder_.emplace(nodes_).has_names();
  return *finder_;
}

std::uint32_t NodeNumbering::key_of(std::string_view id, const std::string& remedy) {
  if (const std::optional<std::uint32_t> node = finder().find(id)) {
    if (is_hole(*node)) is_hole_[*node] = false;
    return *node;
  }
  if (first_added_ == 0 && added_.size() == 0 && policy_ != IdPolicy::keep &&
      !nodes_.elsewhere.has) {
    takes_names_ = !is_integer(id) && !whole_float_in(id);
    has_padded_ids_ = is_padded(id);
  }
  if (!takes_names_) {
    const bool sheds_zeros = is_padded(id) && !has_padded_ids_ && policy_ != IdPolicy::map;
    std::optional<std::uint32_t> whole = whole_float_in(id);
    if (!whole && sheds_zeros) whole = protocol::number_in<std::uint32_t>(id);
    if (whole) return key_of(std::to_string(*whole), remedy);
  }
  check_may_add(id, remedy);
  return first_added_ + added_.index_of(id);
}

void NodeNumbering::check_may_add(std::string_view id, const std::string& remedy) {
  std::string fault;
  if (id.empty()) {
    fault = "the row has no id. Fill it in, or remove the row";
  } else if (nodes_.range == NodeRange::stated) {
    fault = fmt::format(
        "the graph has no node {}, and its count of {} is fixed. Remove the row, or leave out any "
        "`num-nodes`"_marked,
        protocol::quote(id), first_added_);
  } else if (policy_ == IdPolicy::keep && !node_number_in(id)) {
    fault = fmt::format("the graph has no node {}, and its nodes are numbers. Remove the row",
                        protocol::quote(id));
  } else if (policy_ != IdPolicy::map && (takes_names_ ? marks_another_row(id) : !is_integer(id))) {
    fault = fmt::format(
        "the graph has no node {}, which looks like no id. Remove the row, or pass `ids "
        "map`"_marked,
        protocol::quote(id));
  } else {
    return check_node_count(first_added_ + added_.size() + 1, limits_);
  }
  throw Fault(fmt::format("{}. {}", fault, remedy));
}

void NodeNumbering::order_by(std::span<const std::uint32_t> keys) {
  order_.insert(order_.end(), keys.begin(), keys.end());
}

std::string NodeNumbering::id_of(std::uint32_t key) const {
  if (key >= first_added_) return added_ids_[key - first_added_];
  return nodes_.ids.empty() ? std::to_string(key) : nodes_.ids[key];
}

std::span<const std::uint32_t> NodeNumbering::finish(Remarks& remarks) try {
  const bool was_mapped = !nodes_.ids.empty();
  if (finder_) std::erase_if(nodes_.holes, [&](std::uint32_t each) { return !is_hole(each); });
  finder_.reset();
  added_ids_ = added_.take_ids();
  const bool is_open = nodes_.range != NodeRange::stated;
  if (added_ids_.empty() ? was_mapped && is_open && !order_.empty() : !keep_ids()) map_ids();
  if (is_open && (has_array_ || nodes_.range == NodeRange::to_largest)) nodes_.holes.clear();
  describe(remarks);
  const bool moves_nodes = !numbers_.empty() && (was_mapped || !nodes_.ids.empty());
  return std::span(numbers_).first(moves_nodes ? first_added_ : 0);
} catch (const Fault& fault) {
  throw error_in("the node table", fault);
}

// Keeps the ids as node numbers if they are dense enough. Returns false if they must be mapped.
bool NodeNumbering::keep_ids() {
  if (policy_ == IdPolicy::map) return false;
  numbers_.resize(first_added_ + added_ids_.size());
  for (std::uint32_t key = 0; key < numbers_.size(); ++key) {
    const std::optional<std::uint32_t> number =
        key < first_added_ && nodes_.ids.empty() ? key : node_number_in(id_of(key));
    if (!number && nodes_.ids.empty())
      nodes_.why_mapped = "because a table has the id " + protocol::quote(id_of(key));
    if (!number) return false;
    numbers_[key] = *number;
  }
  const std::uint64_t largest = std::ranges::max(numbers_);
  if (policy_ != IdPolicy::keep &&
      largest >= kMostSparse * (numbers_.size() - nodes_.holes.size())) {
    nodes_.why_mapped = why_sparse(largest);
    return false;
  }
  check_node_count(largest + 1, limits_);
  std::vector<bool> is_named(largest + 1);
  for (std::uint32_t key = 0; key < numbers_.size(); ++key) is_named[numbers_[key]] = !is_hole(key);
  nodes_.num_nodes = largest + 1;
  nodes_.ids.clear();
  nodes_.holes.clear();
  for (std::uint32_t number = 0; number <= largest; ++number) {
    if (!is_named[number]) nodes_.holes.push_back(number);
  }
  return true;
}

void NodeNumbering::map_ids() {
  constexpr std::uint32_t kUnnumbered = UINT32_MAX;
  numbers_.assign(first_added_ + added_ids_.size(), kUnnumbered);
  std::vector<std::string> ids;
  const auto add = [&](std::uint32_t key) {
    if (numbers_[key] != kUnnumbered || is_hole(key)) return;
    numbers_[key] = static_cast<std::uint32_t>(ids.size());
    ids.push_back(id_of(key));
  };
  std::ranges::for_each(order_, add);
  for (std::uint32_t key = 0; key < numbers_.size(); ++key) add(key);
  nodes_.num_nodes = ids.size();
  nodes_.ids = std::move(ids);
  nodes_.holes.clear();
}

void NodeNumbering::describe(Remarks& remarks) const {
  Remarks own;
  if (nodes_.ids.empty()) {
    own.notes.emplace_back("ids kept as they are");
  } else if (!nodes_.why_mapped.empty()) {
    own.notes.push_back(
        fmt::format("ids mapped in {}, {}",
                    numbers_.empty() ? "order of first appearance" : "the node table's order",
                    nodes_.why_mapped));
  }
  if (!added_ids_.empty() && first_added_ > 0) {
    own.notes.push_back(fmt::format("no edge names some of the tables' nodes, such as {}",
                                    protocol::quote(added_ids_.front())));
  }
  if (!nodes_.holes.empty()) {
    own.warnings.push_back(
        fmt::format("{} unused id(s), from {}, are holes: no file names them, and they are never "
                    "default seeds or negatives (`num-nodes` makes them nodes)"_marked,
                    nodes_.holes.size(), nodes_.holes.front()));
  }
  remarks.add(own, protocol::printable(nodes_.type));
}

}  // namespace hopd::import
