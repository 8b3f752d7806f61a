// Kinds of command-line option, whose values a function of values.h reads.
#pragma once

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "tools/hopctl/commands/values.h"

namespace hopd::hopctl {

template <class Read>
auto checked(const std::string& name, const std::string& text, const Read& read) try {
  return read(text);
} catch (const Expected& expected) {
  throw CLI::ValidationError(
      fmt::format("{} takes {}, not {}", name, expected.what, protocol::quote(text)));
}

template <class Value, class Read>
CLI::Option* add_value(CLI::App& command, const std::string& name, const std::string& kind,
                       Value& value, const Read& read, const std::string& help) {
  const auto store = [name, &value, read = std::decay_t<Read>(read)](const std::string& text) {
    value = checked(name, text, read);
  };
  return command.add_option_function<std::string>(name, store, help)->type_name(kind);
}

// One that may be given several times.
template <class Value, class Read>
CLI::Option* add_values(CLI::App& command, const std::string& name, const std::string& kind,
                        std::vector<Value>& values, const Read& read, const std::string& help) {
  const auto store = [name, &values, read = std::decay_t<Read>(read)](const CLI::results_t& texts) {
    for (const std::string& text : texts) values.push_back(checked(name, text, read));
    return true;
  };
  return command.add_option(name, store, help)->type_name(kind)->take_all();
}

inline std::string as_given(const std::string& text) { return text; }

template <class Value>
CLI::Option* add_choice(CLI::App& command, const std::string& name, Value& value,
                        const std::vector<std::pair<std::string, Value>>& choices,
                        const std::string& help) {
  std::string names;
  for (const auto& [choice, each] : choices) names += (names.empty() ? "" : "|") + choice;
  const auto read = [=](const std::string& text) {
    for (const auto& [choice, each] : choices) {
      if (choice == text) return each;
    }
    throw Expected{names};
  };
  return add_value(command, name, names, value, read, help);
}

}  // namespace hopd::hopctl
