#pragma once

#include <functional>
#include <variant>

#include "tools/hopctl/commands.h"

namespace hopd::hopctl {

struct Invocation {
  ConnectOptions connect;
  bool json = false;
  std::function<Report()> run;
};

// An exit status instead, once it has printed the help, the version or what was wrong.
std::variant<Invocation, int> parse_arguments(int argc, char** argv);

}  // namespace hopd::hopctl
