#pragma once

#include "tools/hopctl/commands/commands.h"

namespace hopd::hopctl {

// Runs the command, prints its report or its failure, and returns the exit status.
int print_outcome(const std::function<Report()>& command, bool json);

void print_failure(const std::string& message, bool json);

}  // namespace hopd::hopctl
