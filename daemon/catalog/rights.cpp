#include "daemon/catalog/rights.h"

#include <fmt/format.h>

#include "daemon/catalog/catalog.h"
#include "libclient/protocol/text.h"

namespace hopd::daemon {

std::optional<Error> refusal_to_change(const Catalog& catalog, std::string_view name, User user) {
  if (user.is_administrator || !catalog.knows(name)) return std::nullopt;
  const GraphPtr graph = catalog.served(name);
  if (graph && graph->image().directory().loaded_by == user.uid) return std::nullopt;
  const std::string whose =
      graph ? fmt::format("was loaded by user {}", graph->image().directory().loaded_by)
            : "is not served, so its loader is not known";
  return Error(ErrorCode::permission_denied,
               fmt::format("graph {} {}. Only its loader or an administrator may drop or overwrite "
                           "it: ask one of them, or choose another name.",
                           protocol::quote(name), whose));
}

}  // namespace hopd::daemon
