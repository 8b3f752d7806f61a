#pragma once

#include "daemon/update/role_values.h"
#include "daemon/update/type_editor.h"
#include "daemon/version/fold_plan.h"

namespace hopd::daemon {

// What one update does to the attributes of one node type or relation. Bad input throws
// hopd::Error.
class AttributeChanges {
 public:
  // Borrows the arguments. `given` may be null.
  AttributeChanges(Draft& draft, RoleValues& values, const update::Attributes* given)
      : draft_(draft), values_(values), given_(given) {}

  // Call one of these, once the nodes have been added or the edges have their ids.
  void apply_to_nodes(std::uint32_t type, const TypeEditor& nodes, Replacements& replacements);
  void apply_to_edges(std::uint32_t relation, kernels::EdgeOffset first_new,
                      Replacements& replacements);

 private:
  using Ids = std::vector<std::uint64_t>;

  template <class IdsOf, class NameOf>
  void apply(const Ids& added, IdsOf ids_of, NameOf name_of, Replacements& replacements);
  void check_replacements(Replacements& replacements) const;
  bool is_replaced(std::string_view name) const;
  const ArrayEntry& find(std::string_view name) const;
  std::string title_of(std::string_view name) const;
  std::optional<std::vector<std::byte>> missing_row(const ArrayEntry& attribute) const;

  Draft& draft_;
  RoleValues& values_;
  const update::Attributes* given_;
  Domain domain_ = Domain::node;
  std::uint32_t owner_ = 0;
  std::uint64_t count_ = 0;  // Of nodes or edge ids, after the update.
};

std::vector<std::uint32_t> nodes_named_by(const update::Rows& rows);

}  // namespace hopd::daemon
