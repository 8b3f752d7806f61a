#include "libclient/import/edge_collector.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "libclient/import/fault.h"
#include "libclient/import/fields.h"
#include "libclient/protocol/text.h"
#include "shm/graph_image.h"

namespace hopd::import {
namespace {

constexpr std::uint32_t kFree = 0xffffffff;

// Kept ids may leave gaps, up to this many nodes for each that has an edge.
constexpr std::uint64_t kMostSparse = 16;

}  // namespace

std::uint32_t& IdTable::slot_for(std::string_view id) {
  const std::size_t mask = slots_.size() - 1;
  std::size_t at = std::hash<std::string_view>()(id) & mask;
  while (slots_[at] != kFree && ids_[slots_[at]] != id) at = (at + 1) & mask;
  return slots_[at];
}

std::uint32_t IdTable::index_of(std::string_view id) {
  if (2 * ids_.size() >= slots_.size()) {
    slots_.assign(std::max<std::size_t>(2 * slots_.size(), 1024), kFree);
    for (std::uint32_t index = 0; index < ids_.size(); ++index) slot_for(ids_[index]) = index;
  }
  std::uint32_t& slot = slot_for(id);
  if (slot != kFree) return slot;
  if (ids_.size() == shm::kMaxNodes) {
    throw Fault(fmt::format("there are more than {} nodes. Load a part of it.", shm::kMaxNodes));
  }
  if (!protocol::is_utf8(id)) {
    throw Fault(
        fmt::format("the id {} is not UTF-8. Save the file as UTF-8.", protocol::quote(id)));
  }
  slot = static_cast<std::uint32_t>(ids_.size());
  ids_.emplace_back(id);
  return slot;
}

EdgeCollector::EdgeCollector(IdPolicy policy, std::optional<std::uint64_t> num_nodes,
                             const char* unit)
    : policy_(policy), num_nodes_(num_nodes), unit_(unit) {
  if (policy == IdPolicy::map) start_mapping("as asked");
}

// "007" is a number only when ids must be kept: otherwise it may be another node than "7".
std::optional<std::uint32_t> EdgeCollector::number_in(std::string_view id) {
  if (const auto number = protocol::number_in<std::uint32_t>(id)) {
    const bool padded = id.size() > 1 && id.front() == '0' && policy_ != IdPolicy::keep;
    return padded || *number >= shm::kMaxNodes ? std::nullopt : number;
  }
  const std::optional<std::uint32_t> whole = whole_float_in(id);
  has_float_ids_ |= whole.has_value();
  return whole;
}

// `id` is the first that is no node number.
void EdgeCollector::check_may_map(std::string_view id) const {
  const bool after_numbers = !file_.sources.empty();
  std::string fault;
  if (policy_ == IdPolicy::keep) {
    fault = fmt::format("is not a whole number from 0 to {}", shm::kMaxNodes - 1);
  } else if (has_float_ids_) {
    fault = "follows ids such as 1.0, which were read as whole numbers";
  } else if (after_numbers && means_missing(id)) {
    fault = "looks like a missing value";
  } else if (is_integer(trimmed(id.substr(0, id.find('#')))) &&
             id.find(" #") != std::string_view::npos) {
    fault = "looks like a number and a remark";
  } else {
    return;
  }
  throw Fault(fmt::format("the id {} {}. Correct it, or take all ids as text with --ids map.",
                          protocol::quote(id), fault));
}

void EdgeCollector::add(std::string_view source, std::string_view target, std::uint64_t place) {
  if (!mapping_) {
    const std::optional<std::uint32_t> from = number_in(source);
    const std::optional<std::uint32_t> to = number_in(target);
    if (from && to) return add(*from, *to);
    const std::string_view odd = from ? target : source;
    check_may_map(odd);
    start_mapping(fmt::format("because {} {} has the id {}", unit_, place, protocol::quote(odd)));
  }
  file_.sources.push_back(index_of(source));
  file_.targets.push_back(index_of(target));
}

void EdgeCollector::add(std::uint32_t source, std::uint32_t target) {
  largest_ = std::max({largest_, source, target});
  if (policy_ == IdPolicy::keep && num_nodes_ && largest_ >= *num_nodes_) {
    throw Fault(fmt::format("the id {} is not below --num-nodes {}. Raise that, or leave it out.",
                            largest_, *num_nodes_));
  }
  file_.sources.push_back(mapping_ ? index_of(source) : source);
  file_.targets.push_back(mapping_ ? index_of(target) : target);
}

std::uint32_t EdgeCollector::index_of(std::string_view id) {
  has_text_ids_ = has_text_ids_ || id.find_first_not_of("-0123456789") != std::string_view::npos;
  return table_.index_of(id);
}

std::uint32_t EdgeCollector::index_of(std::uint32_t number) {
  const fmt::format_int text(number);
  return table_.index_of({text.data(), text.size()});
}

void EdgeCollector::start_mapping(std::string reason) {
  mapping_ = true;
  reason_to_map_ = std::move(reason);
  for (std::size_t edge = 0; edge < file_.sources.size(); ++edge) {
    file_.sources[edge] = index_of(file_.sources[edge]);
    file_.targets[edge] = index_of(file_.targets[edge]);
  }
}

bool EdgeCollector::numbers_are_dense() const {
  // Spares the bitmap where too few edges could never fill it.
  if (largest_ >= kMostSparse * 2 * file_.sources.size()) return false;
  std::vector<bool> seen(largest_ + std::size_t{1});
  for (const std::uint32_t node : file_.sources) seen[node] = true;
  for (const std::uint32_t node : file_.targets) seen[node] = true;
  return largest_ < kMostSparse * std::count(seen.begin(), seen.end(), true);
}

EdgeFile EdgeCollector::finish(std::vector<std::string> notes) && {
  const bool fits = file_.sources.empty() || (num_nodes_ && largest_ < *num_nodes_);
  if (!mapping_ && policy_ == IdPolicy::automatic && !fits && !numbers_are_dense()) {
    start_mapping(
        fmt::format("because they are sparse, up to {} (--ids keep keeps them)", largest_));
  }
  file_.notes = std::move(notes);
  if (mapping_) {
    file_.ids = table_.take_ids();
    file_.num_nodes = file_.ids.size();
    file_.notes.push_back("ids mapped in order of first appearance, " + reason_to_map_);
    if (num_nodes_.value_or(file_.num_nodes) == file_.num_nodes) return std::move(file_);
    throw Fault(
        fmt::format("its {} ids are mapped, {}; so the graph cannot have another number of "
                    "nodes. Leave out --num-nodes, or give one above every id.",
                    file_.num_nodes, reason_to_map_));
  }
  if (num_nodes_ && !fits) {
    throw Fault(
        fmt::format("it has the id {}, which is not below --num-nodes {}. Raise that, or "
                    "leave it out.",
                    largest_, *num_nodes_));
  }
  file_.num_nodes = num_nodes_.value_or(largest_ + std::uint64_t{1});
  file_.notes.emplace_back("ids kept as they are");
  return std::move(file_);
}

}  // namespace hopd::import
