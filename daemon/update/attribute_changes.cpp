#include "daemon/update/attribute_changes.h"

#include <fmt/format.h>

#include <cmath>
#include <cstring>
#include <numeric>

#include "libclient/protocol/attributes.h"
#include "libclient/protocol/message.h"
#include "libclient/protocol/text.h"

namespace hopd::daemon {
namespace {

using protocol::text_of;

constexpr std::string_view kLabels = "y";

[[noreturn]] void refuse_attribute(const std::string& message) {
  throw Error(ErrorCode::invalid_argument, message);
}

template <class T>
std::vector<std::byte> row_filled_with(T value, std::uint64_t bytes) {
  std::vector<std::byte> row(bytes);
  for (std::uint64_t at = 0; at < bytes; at += sizeof value)
    std::memcpy(&row[at], &value, sizeof value);
  return row;
}

}  // namespace

std::string AttributeChanges::title_of(std::string_view name) const {
  const GraphManifest& manifest = draft_.manifest();
  const std::string& owner =
      domain_ == Domain::edge ? manifest.relations[owner_].name : manifest.node_types[owner_].name;
  if (name.starts_with(protocol::kSplitPrefix))
    return "split " + protocol::quote(name.substr(protocol::kSplitPrefix.size()));
  const char* const kind = domain_ == Domain::edge ? "edge" : "node";
  return fmt::format("{} attribute {}", owner.empty() ? kind : owner, protocol::quote(name));
}

const ArrayEntry& AttributeChanges::find(std::string_view name) const {
  const ArrayEntry* const entry = draft_.manifest().find(name, domain_, owner_);
  if (entry != nullptr && (entry->is_attribute() || name.starts_with(protocol::kSplitPrefix)))
    return *entry;
  refuse_attribute(
      fmt::format("graph '{}' has no {}. See 'hopctl info'; to add one, give it whole.",
                  draft_.base().name(), title_of(name)));
}

bool AttributeChanges::is_replaced(std::string_view name) const {
  if (given_ == nullptr) return false;
  return std::ranges::any_of(protocol::tables_of(given_->tables()),
                             [&](const auto* table) { return text_of(table->name()) == name; }) ||
         std::ranges::any_of(protocol::tables_of(given_->dropped()),
                             [&](const auto* dropped) { return text_of(dropped) == name; });
}

void AttributeChanges::check_replacements(Replacements& replacements) const {
  for (const ArrayEntry& entry : draft_.manifest().arrays) {
    if (entry.domain != domain_ || entry.owner != owner_ || !is_replaced(entry.name)) continue;
    if (!has_role(draft_.manifest(), entry)) continue;
    refuse_attribute(
        fmt::format("the {} decides which edges are drawn, so it cannot be dropped or replaced. "
                    "Set its rows, or load the graph again.",
                    title_of(entry.name)));
  }
  for (const flatbuffers::String* name : protocol::tables_of(given_->dropped()))
    replacements.dropped.push_back(key_of(find(text_of(name))));
  for (const update::WholeTable* table : protocol::tables_of(given_->tables())) {
    const std::uint64_t rows = protocol::copy_of(table->shape()).at(0);
    if (rows == count_) continue;
    refuse_attribute(
        fmt::format("the {} has {} rows, but there would be {} {}. Give a row for each, or give "
                    "some rows with their ids.",
                    title_of(text_of(table->name())), rows, count_,
                    domain_ == Domain::edge ? "edge ids" : "nodes"));
  }
}

// What a new node gets if the update has no row for it. Nothing stands in for features or times.
std::optional<std::vector<std::byte>> AttributeChanges::missing_row(
    const ArrayEntry& attribute) const {
  const std::uint64_t bytes = attribute.row_bytes();
  if (bytes == 0) return std::vector<std::byte>();
  if (domain_ == Domain::edge || !attribute.stored_as.empty() ||
      has_role(draft_.manifest(), attribute))
    return {};
  if (attribute.name != kLabels) {
    if (attribute.dtype.find("float") != std::string::npos) return {};
    return std::vector<std::byte>(bytes);
  }
  if (attribute.dtype == "float32") return row_filled_with(std::nanf(""), bytes);
  if (attribute.dtype == "float64") return row_filled_with(std::nan(""), bytes);
  if (attribute.dtype.starts_with("int")) return row_filled_with(std::int8_t{-1}, bytes);
  return {};
}

template <class IdsOf, class NameOf>
void AttributeChanges::apply(const Ids& added, IdsOf ids_of, NameOf name_of,
                             Replacements& replacements) {
  if (given_ != nullptr) check_replacements(replacements);
  std::map<const ArrayEntry*, std::vector<bool>> has_row;
  for (const update::Rows* rows :
       protocol::tables_of(given_ != nullptr ? given_->rows() : nullptr)) {
    const ArrayEntry& attribute = find(text_of(rows->name()));
    const Ids ids = ids_of(*rows, title_of(attribute.name));
    const std::span bytes = std::as_bytes(protocol::span_of(rows->bytes()));
    if (!attribute.is_attribute() || is_replaced(attribute.name))
      refuse_attribute(
          fmt::format("the update changes the {} twice. Give it once.", title_of(attribute.name)));
    const std::uint64_t row_bytes = attribute.row_bytes();
    if (bytes.size() != ids.size() * row_bytes) {
      refuse_attribute(
          fmt::format("the {} has {} rows for {} ids. Give one for each.", title_of(attribute.name),
                      bytes.size() / std::max<std::uint64_t>(row_bytes, 1), ids.size()));
    }
    values_.check_and_note(attribute, ids, bytes.data());
    draft_.set_rows(attribute, ids, bytes.data(), row_bytes,
                    std::isfinite(rows->largest_error()) ? rows->largest_error() : 0);
    std::vector<bool>& marks = has_row.try_emplace(&attribute, added.size()).first->second;
    if (ids == added) {
      marks.assign(added.size(), true);
      continue;
    }
    for (const std::uint64_t id : ids) {
      const auto found = std::ranges::lower_bound(added, id);
      if (found != added.end() && *found == id) marks[found - added.begin()] = true;
    }
  }
  for (const ArrayEntry& attribute : draft_.manifest().arrays) {
    if (!attribute.is_attribute() || attribute.domain != domain_ || attribute.owner != owner_ ||
        is_replaced(attribute.name))
      continue;
    const std::vector<bool>& marks = has_row.try_emplace(&attribute, added.size()).first->second;
    Ids lacking;
    for (std::size_t i = 0; i < added.size(); ++i) {
      if (!marks[i]) lacking.push_back(added[i]);
    }
    if (lacking.empty()) continue;
    const std::optional row = missing_row(attribute);
    if (!row) {
      refuse_attribute(
          fmt::format("the new {} has no row of the {}. Give its row in the same update.",
                      name_of(lacking.front()), title_of(attribute.name)));
    }
    draft_.set_rows(attribute, lacking, row->data(), 0);
  }
}

void AttributeChanges::apply_to_nodes(std::uint32_t type, const TypeEditor& nodes,
                                      Replacements& replacements) {
  owner_ = type;
  count_ = draft_.manifest().node_types[type].num_nodes;
  const auto ids_of = [&](const update::Rows& rows, const std::string& title) -> Ids {
    if (!rows.has_ids()) return {nodes.listed().begin(), nodes.listed().end()};
    const std::vector found = nodes.find(nodes_named_by(rows), "the " + title);
    return {found.begin(), found.end()};
  };
  apply(
      {nodes.added().begin(), nodes.added().end()}, ids_of,
      [&](std::uint64_t node) { return nodes.name_of(static_cast<kernels::NodeId>(node)); },
      replacements);
}

void AttributeChanges::apply_to_edges(std::uint32_t relation, kernels::EdgeOffset first_new,
                                      Replacements& replacements) {
  domain_ = Domain::edge;
  owner_ = relation;
  count_ = draft_.manifest().relations[relation].input_edges;
  Ids added(count_ - first_new);
  std::iota(added.begin(), added.end(), first_new);
  const auto ids_of = [&](const update::Rows& rows, const std::string& title) {
    Ids ids = !rows.has_ids() ? added : protocol::copy_of(rows.ids());
    if (ids.empty() || std::ranges::max(ids) < count_) return ids;
    refuse_attribute(fmt::format(
        "the {} names edge {}, but the edge ids of graph '{}' are below {}. Leave it out.", title,
        std::ranges::max(ids), draft_.base().name(), count_));
  };
  apply(
      added, ids_of, [&](std::uint64_t id) { return fmt::format("edge {}", id - first_new); },
      replacements);
}

std::vector<std::uint32_t> nodes_named_by(const update::Rows& rows) {
  std::vector<std::uint32_t> named;
  for (const std::uint64_t id : protocol::copy_of(rows.ids()))
    named.push_back(static_cast<std::uint32_t>(std::min<std::uint64_t>(id, kernels::kNone)));
  return named;
}

}  // namespace hopd::daemon
