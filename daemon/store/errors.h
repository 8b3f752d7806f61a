// The refusals that loads, updates and drops share.
#pragma once

#include <hopd/error.h>

#include <optional>
#include <system_error>

namespace hopd::daemon {

struct User {
  std::uint32_t uid = 0;
  bool is_administrator = false;
};

Error no_such_graph(std::string_view name);
Error graph_exists(std::string_view name, const char* how);
Error disk_failure(std::string_view to_do, const std::system_error& error);
// `loaded_by` is unknown for a graph that is not served.
Error not_owner_error(std::string_view name, std::optional<std::uint32_t> loaded_by);

}  // namespace hopd::daemon
