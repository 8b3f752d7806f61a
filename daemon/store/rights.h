// Who may drop or overwrite a graph: the user who loaded it, or an administrator.
#pragma once

#include <hopd/error.h>

#include <cstdint>
#include <optional>
#include <string_view>

namespace hopd::daemon {

class Catalog;

struct User {
  std::uint32_t uid = 0;
  bool is_administrator = false;
};

// `loaded_by` is unknown for a graph that is not served.
Error not_owner_error(std::string_view name, std::optional<std::uint32_t> loaded_by);

// Returns an error unless `user` may drop or overwrite whatever the name holds now.
std::optional<Error> refusal_to_change(const Catalog& catalog, std::string_view name, User user);

}  // namespace hopd::daemon
