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

// In roff.
std::string manual_page(const Usage& program);

// For "bash", "zsh" or "fish". It calls `hopctl complete -- WORD...`.
std::string completion_script(const std::string& shell);

// What the last of `words` may become. With none, the shell offers files.
std::vector<std::string> completions(const Usage& program, const std::vector<std::string>& words);

}  // namespace hopd::hopctl
