#include "daemon/update/type_editor.h"

#include <fmt/format.h>

#include <numeric>

#include "libclient/protocol/id_list.h"
#include "libclient/protocol/message.h"
#include "libclient/protocol/text.h"

namespace hopd::daemon {

using kernels::kNone;
using kernels::NodeId;

TypeEditor::TypeEditor(Draft& draft, std::uint32_t type, const update::NodeChanges* changes)
    : draft_(draft),
      type_(type),
      changes_(changes),
      id_map_(draft.base().id_map(type)),
      is_by_id_(changes != nullptr && protocol::size_of(changes->id_offsets()) > 0),
      num_nodes_(draft.manifest().node_types[type].num_nodes) {
  if (id_map_ != nullptr)
    id_map_->cut_to(num_nodes_);  // An update that was undone may have left ids.
  if (!is_by_id_) return;
  if (id_map_ == nullptr) {
    throw Error(ErrorCode::invalid_argument,
                fmt::format("the nodes of graph '{}' have no ids of their own. Give their numbers.",
                            draft.base().name()));
  }
  ids_ = protocol::ids_in(protocol::copy_of(changes->id_offsets()),
                          protocol::span_of(changes->id_text()));
  for (const std::string_view id : ids_)
    nodes_of_ids_.push_back(id_map_->find(id, num_nodes_, draft.holes(type)));
}

NodeId TypeEditor::node_of(std::uint32_t named) const {
  if (!is_by_id_) {
    const bool exists = named < draft_.manifest().node_types[type_].num_nodes &&
                        !std::ranges::binary_search(draft_.holes(type_), named);
    return exists ? named : kNone;
  }
  if (named < ids_.size()) return nodes_of_ids_[named];
  throw Error(
      ErrorCode::invalid_argument,
      fmt::format("the update names place {} in a list of {} ids. Name a place in the list.", named,
                  ids_.size()));
}

std::string TypeEditor::name_of(NodeId node) const {
  const std::string& type = draft_.manifest().node_types[type_].name;
  return fmt::format(
      "{} {}", type.empty() ? "node" : type,
      id_map_ != nullptr ? protocol::quote(id_map_->id_of(node)) : std::to_string(node));
}

void TypeEditor::refuse_unknown(std::uint32_t named, std::string_view what) const {
  const NodeTypeEntry& type = draft_.manifest().node_types[type_];
  std::string cause = "has no such id";
  if (!is_by_id_) {
    cause = named < type.num_nodes ? "has a hole there"
                                   : fmt::format("has {} of them, numbered from 0", type.num_nodes);
  }
  throw Error(
      ErrorCode::node_out_of_range,
      fmt::format(
          "{} names {} {}, but graph '{}' {}. Leave it out, or add it with `add-nodes`."_marked,
          what, type.name.empty() ? "node" : type.name,
          is_by_id_ ? protocol::quote(ids_[named]) : std::to_string(named), draft_.base().name(),
          cause));
}

std::vector<NodeId> TypeEditor::find(Nodes named, std::string_view what) const {
  std::vector<NodeId> nodes(named.begin(), named.end());
  if (!is_by_id_ && draft_.holes(type_).empty() &&
      (nodes.empty() || node_of(std::ranges::max(nodes)) != kNone))
    return nodes;
  for (NodeId& node : nodes) {
    const NodeId found = node_of(node);
    if (found == kNone) refuse_unknown(node, what);
    node = found;
  }
  return nodes;
}

void TypeEditor::erase(Nodes nodes) {
  if (nodes.empty()) return;
  const std::vector<std::uint64_t> ids(nodes.begin(), nodes.end());
  for (const ArrayEntry& entry : draft_.manifest().arrays) {
    if (entry.is_attribute() && entry.domain == Domain::node && entry.owner == type_)
      draft_.set_rows(entry, ids, std::vector<std::byte>(entry.row_bytes()).data(), 0);
  }
  std::vector<NodeId> holes;
  std::ranges::merge(draft_.holes(type_), nodes, std::back_inserter(holes));
  draft_.set_holes(type_, std::move(holes));
  draft_.note_erased(type_, nodes);
  std::ranges::replace_if(
      nodes_of_ids_, [&](NodeId node) { return std::ranges::binary_search(nodes, node); }, kNone);
}

void TypeEditor::check_count(std::uint64_t nodes, std::uint64_t most) const {
  if (nodes <= most || nodes == draft_.manifest().node_types[type_].num_nodes) return;
  throw Error(
      ErrorCode::limit_exceeded,
      fmt::format("the update would give graph '{}' {} nodes of one type, and it has room for "
                  "{}. Add fewer, or raise limits.graph_nodes or memory.host_graphs in the "
                  "daemon's configuration.",
                  draft_.base().name(), nodes, most));
}

NodeId TypeEditor::add(std::uint32_t named) {
  NodeId node = node_of(named);
  if (node != kNone) return node;
  if (id_map_ == nullptr) return added_.emplace_back(named);
  if (!is_by_id_) refuse_unknown(named, "the update");
  node = id_map_->find(ids_[named], num_nodes_, draft_.holes(type_));  // The list may repeat an id.
  if (node == kNone) {
    check_count(num_nodes_ + 1, protocol::kMaxNodes);
    id_map_->add(ids_[named]);
    node = added_.emplace_back(num_nodes_++);
  }
  return nodes_of_ids_[named] = node;
}

void TypeEditor::add_listed(std::uint64_t most_nodes) {
  if (changes_ == nullptr) return;
  for (const std::uint32_t named : protocol::span_of(changes_->added())) {
    listed_.push_back(add(named));
    num_nodes_ = std::max<std::uint64_t>(num_nodes_, listed_.back() + std::uint64_t{1});
  }
  const std::uint64_t count = std::min(changes_->added_count(), protocol::kMaxNodes + 1);
  if (count > 0 && id_map_ != nullptr) {
    throw Error(
        ErrorCode::invalid_argument,
        fmt::format("the nodes of graph '{}' have ids of their own. Give `add-nodes` a list "
                    "of ids, and not a count."_marked,
                    draft_.base().name()));
  }
  check_count(num_nodes_ + count, most_nodes);
  for (std::uint64_t i = 0; i < count; ++i) listed_.push_back(added_.emplace_back(num_nodes_++));
}

void TypeEditor::add_if_lacking(std::uint32_t named) { add(named); }

void TypeEditor::finish_adding(std::uint64_t most_nodes) {
  if (added_.empty()) return;
  std::ranges::sort(added_);
  added_.erase(std::unique(added_.begin(), added_.end()), added_.end());
  // A number that is only implied must be the next. One further off is more likely a mistake.
  for (auto each = std::ranges::lower_bound(added_, num_nodes_); each != added_.end(); ++each) {
    if (*each != num_nodes_++) refuse_unknown(*each, "the update");
  }
  check_count(num_nodes_, most_nodes);
  const std::uint64_t before = draft_.manifest().node_types[type_].num_nodes;
  if (added_.front() < before || added_.size() != num_nodes_ - before) {
    std::vector<NodeId> numbers(draft_.holes(type_).begin(), draft_.holes(type_).end());
    for (std::uint64_t node = before; node < num_nodes_; ++node)
      numbers.push_back(static_cast<NodeId>(node));
    std::vector<NodeId> holes;
    std::ranges::set_difference(numbers, added_, std::back_inserter(holes));
    draft_.set_holes(type_, std::move(holes));
  }
  if (num_nodes_ > before) draft_.grow_type(type_, num_nodes_);
  for (std::size_t i = 0; i < ids_.size(); ++i) {
    if (nodes_of_ids_[i] == kNone)
      nodes_of_ids_[i] = id_map_->find(ids_[i], num_nodes_, draft_.holes(type_));
  }
}

}  // namespace hopd::daemon
