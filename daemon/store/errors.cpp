#include "daemon/store/errors.h"

#include <fmt/format.h>

#include "libclient/protocol/text.h"

namespace hopd::daemon {

using protocol::printable;
using protocol::quote;

Error no_such_graph(std::string_view name) {
  return {ErrorCode::graph_not_found,
          fmt::format("there is no graph {}. See 'hopctl list', or load it first.", quote(name))};
}

Error graph_exists(std::string_view name, const char* how) {
  return {ErrorCode::graph_exists, fmt::format("graph {} already exists, {}. Choose another name, "
                                               "or replace it with `overwrite`."_marked,
                                               quote(name), how)};
}

Error disk_failure(std::string_view to_do, const std::system_error& error) {
  return {ErrorCode::system,
          fmt::format("the daemon could not {}: {}. Check the space and permissions of its state "
                      "directory.",
                      to_do, printable(error.what()))};
}

Error not_owner_error(std::string_view name, std::optional<std::uint32_t> loaded_by) {
  const std::string whose = loaded_by ? fmt::format("was loaded by user {}", *loaded_by)
                                      : "is not served, so its loader is not known";
  return {ErrorCode::permission_denied,
          fmt::format("graph {} {}. Only its loader or an administrator may drop, overwrite "
                      "or update it: ask one of them, or choose another name.",
                      quote(name), whose)};
}

}  // namespace hopd::daemon
