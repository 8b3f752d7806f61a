#include <fmt/format.h>

#include "tools/hopctl/usage.h"

namespace hopd::hopctl {
namespace {

std::string roff(std::string_view text) {
  std::string escaped = "\\&";
  for (const char each : text) {
    if (each == '-' || each == '\\') escaped += '\\';
    escaped += each;
  }
  return escaped;
}

std::string options_roff(const Usage& command, const Usage* program) {
  std::string page;
  for (const Usage::Option& option : command.options) {
    if (program != nullptr &&
        std::ranges::count(program->options, option.names, &Usage::Option::names) > 0)
      continue;
    page += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}{}.\n",
                        roff(fmt::format("{}", fmt::join(option.names, ", "))), roff(option.value),
                        roff(option.help), option.required ? " (required)" : "");
  }
  return page;
}

std::string command_roff(const Usage& command, const std::string& name, const Usage& program) {
  return fmt::format(".SS {}\n{}.\n{}", name, roff(command.help), options_roff(command, &program));
}

}  // namespace

std::string manual_page(const Usage& program) {
  std::string commands;
  for (const Usage& command : program.commands) {
    if (command.commands.empty()) commands += command_roff(command, command.name, program);
    for (const Usage& inner : command.commands)
      commands += command_roff(inner, command.name + " " + inner.name, program);
  }
  return fmt::format(R"(.TH HOPCTL 1 "" "hopd {}"
.SH NAME
hopctl \- load, sample and inspect the graphs of a hopd daemon
.SH SYNOPSIS
.B hopctl
.I COMMAND
.RI [ ARGUMENT ...]
.SH OPTIONS
{}.SH COMMANDS
{}.SH ENVIRONMENT
.TP
.B HOPD_RUNTIME_DIR
Where the daemon is.
.TP
.B HOPD_RECONNECT_WAIT
The seconds to wait for a daemon that restarts.
.SH EXIT STATUS
0 if done, 1 if refused or failed, 2 for wrong usage.
.SH SEE ALSO
.BR hopd (8)
)",
                     HOPD_VERSION, options_roff(program, nullptr), commands);
}

}  // namespace hopd::hopctl
