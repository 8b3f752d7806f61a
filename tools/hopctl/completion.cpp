#include <algorithm>

#include "tools/hopctl/usage.h"

namespace hopd::hopctl {
namespace {

std::vector<std::string> choices_in(std::string_view value) {
  std::vector<std::string> choices;
  if (value.find('|') == std::string_view::npos) return choices;
  if (value.starts_with('[')) value.remove_prefix(value.find(']') + 1);
  for (std::size_t begin = 0, end = 0; begin < value.size(); begin = end + 1) {
    end = std::min(value.find('|', begin), value.size());
    const std::string_view choice = value.substr(begin, end - begin);
    // A choice in capitals, such as FILE, is a placeholder and is not offered.
    if (std::ranges::none_of(choice, [](char each) { return each >= 'A' && each <= 'Z'; }))
      choices.emplace_back(choice);
  }
  return choices;
}

// A key press must not wait for a daemon in trouble.
std::vector<std::string> graph_names(const std::string& runtime_dir) try {
  constexpr std::chrono::milliseconds kPatience(500);
  std::vector<std::string> names;
  for (const GraphInfo& graph : Client::connect({runtime_dir, kPatience, kPatience}).list())
    names.push_back(graph.name);
  return names;
} catch (const Error&) {
  return {};
}

const Usage::Option* option_named(const Usage& command, const std::string& word) {
  const auto found = std::ranges::find_if(command.options, [&](const Usage::Option& each) {
    return std::ranges::count(each.names, word) > 0;
  });
  return word.starts_with('-') && found != command.options.end() ? &*found : nullptr;
}

std::vector<std::string> candidates(const Usage& program, const std::vector<std::string>& words) {
  const Usage* command = &program;
  std::size_t arguments = 0;
  std::string runtime_dir;
  for (std::size_t i = 0; i + 1 < words.size(); ++i) {
    const auto inner = std::ranges::find(command->commands, words[i], &Usage::name);
    const Usage::Option* const option = option_named(*command, words[i]);
    if (inner != command->commands.end()) {
      command = &*inner;
    } else if (option == nullptr) {
      ++arguments;
    } else if (!option->value.empty()) {
      if (++i + 1 == words.size()) return choices_in(option->value);
      if (words[i - 1] == "--runtime-dir") runtime_dir = words[i];
    }
  }
  std::vector<std::string> found;
  for (const Usage::Option& option : command->options) {
    const bool is_argument = !option.names.front().starts_with('-');
    if (words.back().starts_with('-')) {
      if (!is_argument) found.insert(found.end(), option.names.begin(), option.names.end());
    } else if (is_argument && arguments-- == 0) {
      return option.names.front() == "NAME" ? graph_names(runtime_dir) : choices_in(option.value);
    }
  }
  for (const Usage& inner : command->commands) found.push_back(inner.name);
  return found;
}

}  // namespace

std::string completion_script(const std::string& shell) {
  if (shell == "bash") {
    return R"(_hopctl() { mapfile -t COMPREPLY < <("$1" complete -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null); }
complete -o default -F _hopctl hopctl
)";
  }
  if (shell == "zsh") {
    return R"zsh(#compdef hopctl
_hopctl() {
  local -a found=(${(f)"$($words[1] complete -- "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (($#found)); then compadd -a found; else _files; fi
}
if [[ $funcstack[1] == _hopctl ]]; then _hopctl; else compdef _hopctl hopctl; fi
)zsh";
  }
  return R"fish(function __hopctl_complete
    set -l last (commandline -ct)
    set -l found (hopctl complete -- (commandline -opc)[2..] "$last" 2>/dev/null)
    if set -q found[1]; printf '%s\n' $found; else; __fish_complete_path "$last"; end
end
complete -c hopctl -f -a '(__hopctl_complete)'
)fish";
}

std::vector<std::string> completions(const Usage& program, const std::vector<std::string>& words) {
  if (words.empty()) return {};
  std::vector<std::string> found = candidates(program, words);
  std::erase_if(found, [&](const std::string& each) { return !each.starts_with(words.back()); });
  return found;
}

}  // namespace hopd::hopctl
