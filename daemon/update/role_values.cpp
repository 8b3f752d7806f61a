#include "daemon/update/role_values.h"

#include "libclient/protocol/attributes.h"
#include "libclient/protocol/edge_values.h"
#include "libclient/protocol/message.h"

namespace hopd::daemon {
namespace {

AttributeView view_of_rows(const ArrayEntry& attribute, const std::byte* rows) {
  return {{attribute.name, protocol::dtype_named(attribute.dtype).value_or(DType{})}, rows};
}

template <class RoleOf>
bool is_any(const GraphManifest& manifest, const ArrayEntry& attribute, RoleOf role_of) {
  for (std::uint32_t i = 0; i < manifest.relations.size(); ++i) {
    if (role_of(manifest, i) == &attribute) return true;
  }
  return false;
}

const ArrayEntry& attribute_numbered(const GraphManifest& manifest, const Views& views,
                                     std::uint32_t number) {
  for (const ArrayEntry& entry : manifest.arrays) {
    if (entry.is_attribute() && views.attributes[manifest.index_of(entry)].index == number)
      return entry;
  }
  throw DamagedGraph("an update names an attribute that it lacks");
}

std::vector<std::uint64_t> sorted_and_distinct(std::vector<std::uint64_t> ids) {
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  return ids;
}

}  // namespace

const ArrayEntry* weights_of(const GraphManifest& manifest, std::uint32_t relation) {
  const EdgeRoles& roles = manifest.relations[relation].roles;
  return roles.has_weights() ? manifest.find(roles.weight_attr, Domain::edge, relation) : nullptr;
}

const ArrayEntry* times_of(const GraphManifest& manifest, std::uint32_t relation) {
  const RelationEntry& entry = manifest.relations[relation];
  if (!entry.roles.has_times()) return nullptr;
  return entry.roles.times_of_nodes
             ? manifest.find(entry.roles.time_attr, Domain::node, entry.source_type)
             : manifest.find(entry.roles.time_attr, Domain::edge, relation);
}

bool has_role(const GraphManifest& manifest, const ArrayEntry& attribute) {
  return is_any(manifest, attribute, weights_of) || is_any(manifest, attribute, times_of);
}

RoleValues::RoleValues(const Draft& draft, const update::Facts* facts) : draft_(draft) {
  if (facts == nullptr) return;
  for (const update::KnownRows* rows : protocol::tables_of(facts->rows())) {
    const std::uint64_t bytes =
        attribute_numbered(draft.manifest(), draft.views(), rows->attribute()).row_bytes();
    const std::vector<std::uint64_t> ids = protocol::copy_of(rows->ids());
    const std::span values = std::as_bytes(protocol::span_of(rows->bytes()));
    require_sound(values.size() == ids.size() * bytes, "an update's facts are cut short");
    for (std::size_t i = 0; i < ids.size(); ++i)
      known_[rows->attribute()].elsewhere[ids[i]] = values.data() + i * bytes;
  }
}

std::uint32_t RoleValues::number_of(const ArrayEntry& attribute) const {
  return draft_.views().attributes[draft_.manifest().index_of(attribute)].index;
}

void RoleValues::check_and_note(const ArrayEntry& attribute, std::span<const std::uint64_t> ids,
                                const std::byte* rows) {
  const bool holds_weights = is_any(draft_.manifest(), attribute, weights_of);
  const bool holds_times = is_any(draft_.manifest(), attribute, times_of);
  if (!holds_weights && !holds_times) return;
  const AttributeView view = view_of_rows(attribute, rows);
  const std::uint64_t bytes = attribute.row_bytes();
  Known& known = known_[number_of(attribute)];
  known.changed.insert(known.changed.end(), ids.begin(), ids.end());
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (holds_weights) protocol::weight_at(view, i);
    if (holds_times) protocol::time_at(view, i);
    if (held_row(draft_.views().view, attribute, ids[i]) == kernels::kNoRow)
      known.elsewhere[ids[i]] = rows + i * bytes;
  }
}

std::vector<std::uint64_t> RoleValues::changed(const ArrayEntry* attribute) const {
  const auto found = attribute != nullptr ? known_.find(number_of(*attribute)) : known_.end();
  if (found == known_.end()) return {};
  return sorted_and_distinct(found->second.changed);
}

template <class ValueAt>
auto RoleValues::read(const ArrayEntry& attribute, std::span<const std::uint64_t> ids,
                      ValueAt value_at) {
  const std::lock_guard lock(reading_);
  const Views& views = draft_.views();
  const std::size_t index = draft_.manifest().index_of(attribute);
  std::vector<std::uint64_t> held(ids.size());
  std::ranges::transform(ids, held.begin(),
                         [&](auto id) { return held_row(views.view, attribute, id); });
  std::erase(held, kernels::kNoRow);
  std::vector<std::byte> rows(held.size() * views.attributes[index].stored_bytes);
  read_rows(views.attributes[index], draft_.base().arrays().at(index), held, rows.data());

  const AttributeView own = view_of_rows(attribute, rows.data());
  AttributeView other = own;
  Known& known = known_[number_of(attribute)];
  std::vector<decltype(value_at(own, 0))> values(ids.size());
  for (std::size_t i = 0, next = 0; i < ids.size(); ++i) {
    if (held_row(views.view, attribute, ids[i]) != kernels::kNoRow) {
      values[i] = value_at(own, next++);
    } else if (const auto found = known.elsewhere.find(ids[i]); found != known.elsewhere.end()) {
      other.data = found->second;
      values[i] = value_at(other, 0);
    } else {
      known.wanted.push_back(ids[i]);
    }
  }
  return values;
}

std::vector<double> RoleValues::weights(const ArrayEntry& attribute,
                                        std::span<const std::uint64_t> ids) {
  return read(attribute, ids, protocol::weight_at);
}

std::vector<kernels::Time> RoleValues::times(const ArrayEntry& attribute,
                                             std::span<const std::uint64_t> ids) {
  return read(attribute, ids, protocol::time_at);
}

void RoleValues::list_wanted(update::FactsT& facts) const {
  for (const auto& [number, known] : known_) {
    if (!known.wanted.empty())
      protocol::append(facts.wanted,
                       {.attribute = number, .ids = sorted_and_distinct(known.wanted)});
  }
}

update::FactsT supply_wanted(const Graph& part, const update::Facts& facts) {
  const Views& views = part.host_views();
  update::FactsT supplied;
  for (const update::KnownRows* wanted : protocol::tables_of(facts.wanted())) {
    const ArrayEntry& entry = attribute_numbered(part.manifest(), views, wanted->attribute());
    const std::size_t index = part.manifest().index_of(entry);
    update::KnownRowsT& rows = protocol::append(supplied.rows, {.attribute = wanted->attribute()});
    std::vector<std::uint64_t> held;
    for (const std::uint64_t id : protocol::copy_of(wanted->ids())) {
      if (held_row(views.view, entry, id) == kernels::kNoRow) continue;
      rows.ids.push_back(id);
      held.push_back(held_row(views.view, entry, id));
    }
    rows.bytes.resize(held.size() * entry.row_bytes());
    read_rows(views.attributes[index], part.base().arrays().at(index), held,
              reinterpret_cast<std::byte*>(rows.bytes.data()));
  }
  return supplied;
}

}  // namespace hopd::daemon
