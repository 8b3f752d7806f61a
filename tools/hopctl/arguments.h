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

// An exit status instead, once it has printed the help or the version. Throws UsageError.
std::variant<Invocation, int> parse_arguments(int argc, char** argv,
                                              const import::ReadOptions& defaults);

}  // namespace hopd::hopctl
