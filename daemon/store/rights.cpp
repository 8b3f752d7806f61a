#include "daemon/store/rights.h"

#include <fmt/format.h>

#include "daemon/store/catalog.h"
#include "libclient/protocol/text.h"

namespace hopd::daemon {

Error not_owner_error(std::string_view name, std::optional<std::uint32_t> loaded_by) {
  const std::string whose = loaded_by ? fmt::format("was loaded by user {}", *loaded_by)
                                      : "is not served, so its loader is not known";
  return {ErrorCode::permission_denied,
          fmt::format("graph {} {}. Only its loader or an administrator may drop or overwrite "
                      "it: ask one of them, or choose another name.",
                      protocol::quote(name), whose)};
}

std::optional<Error> refusal_to_change(const Catalog& catalog, std::string_view name, User user) {
  if (user.is_administrator || !catalog.knows(name)) return std::nullopt;
  const GraphPtr graph = catalog.served(name);
  if (!graph) return not_owner_error(name, std::nullopt);
  const std::uint32_t loaded_by = graph->manifest().loaded_by;
  return user.uid == loaded_by ? std::nullopt : std::optional(not_owner_error(name, loaded_by));
}

}  // namespace hopd::daemon
