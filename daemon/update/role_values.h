#pragma once

#include <update_generated.h>

#include <mutex>
#include <unordered_map>

#include "daemon/update/draft.h"

namespace hopd::daemon {

// Reads weights and times from the attributes that hold them. A part has only some of those rows.
// It takes the others from the update and its facts, and lists any that it still lacks.
class RoleValues {
 public:
  // Borrows the arguments. `facts` may be null.
  RoleValues(const Draft& draft, const update::Facts* facts);

  // Throws hopd::Error if the attribute holds weights or times, and a row is no such. The rows must
  // outlive this object.
  void check_and_note(const ArrayEntry& attribute, std::span<const std::uint64_t> ids,
                      const std::byte* rows);

  // The ids of the rows that the update has set, in rising order.
  std::vector<std::uint64_t> changed(const ArrayEntry* attribute) const;

  // These give 0 for a row that is lacking. Several threads may call them.
  std::vector<double> weights(const ArrayEntry& attribute, std::span<const std::uint64_t> ids);
  std::vector<kernels::Time> times(const ArrayEntry& attribute, std::span<const std::uint64_t> ids);

  void list_wanted(update::FactsT& facts) const;

 private:
  struct Known {
    std::unordered_map<std::uint64_t, const std::byte*> elsewhere;
    std::vector<std::uint64_t> changed;
    std::vector<std::uint64_t> wanted;
  };

  template <class ValueAt>
  auto read(const ArrayEntry& attribute, std::span<const std::uint64_t> ids, ValueAt value_at);
  std::uint32_t number_of(const ArrayEntry& attribute) const;

  const Draft& draft_;
  std::mutex reading_;
  std::map<std::uint32_t, Known> known_;  // By AttributeView::index.
};

// Null if the relation has none.
const ArrayEntry* weights_of(const GraphManifest& manifest, std::uint32_t relation);
const ArrayEntry* times_of(const GraphManifest& manifest, std::uint32_t relation);

bool has_role(const GraphManifest& manifest, const ArrayEntry& attribute);

// Returns those of the rows that other ranks want and that the part holds.
update::FactsT supply_wanted(const Graph& part, const update::Facts& facts);

}  // namespace hopd::daemon
