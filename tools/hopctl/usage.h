// The manual page and shell completion, both made from what the parser takes.
#pragma once

#include <string>
#include <vector>

#include "tools/hopctl/commands/commands.h"

namespace hopd::hopctl {

struct Usage {
  struct Option {
    std::vector<std::string> names;  // "--seed"; or for an argument, "NAME".
    std::string value;               // "N", or the choices as "a|b". Empty for a flag.
    std::string help;
    bool required = false;
  };

  std::string name;
  std::string help;
  std::vector<Option> options;
  std::vector<Usage> commands;
};

// Returns the manual page in roff.
std::string manual_page(const Usage& program);

// `shell` is "bash", "zsh" or "fish". The script calls `hopctl complete -- WORD...`.
std::string completion_script(const std::string& shell);

// Returns the completions of the last of `words`. If there are none, the shell offers files.
std::vector<std::string> completions(const Usage& program, const std::vector<std::string>& words);

}  // namespace hopd::hopctl
