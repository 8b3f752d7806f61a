#pragma once

#include <functional>
#include <variant>

#include "tools/hopctl/commands/commands.h"

namespace hopd::hopctl {

struct Invocation {
  ConnectOptions connect;
  bool json = false;
  std::function<Report()> run;
};

struct UsageError : std::runtime_error {
  UsageError(const std::string& message, bool json)
      : std::runtime_error(message), wants_json(json) {}
  bool wants_json;
};

// Returns an exit status if it printed help, the version or completions. Throws UsageError.
std::variant<Invocation, int> parse_arguments(int argc, char** argv,
                                              const import::ReadOptions& defaults);

}  // namespace hopd::hopctl
