// Kinds of command-line option, whose values a function of values.h reads.
#pragma once

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "libclient/protocol/options.h"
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

// Adds an option that may be given several times.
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

// A flag for each option that libclient/protocol/options.h declares. The options that one of them
// `needs` must be among them, or have been added before.
template <class Options>
void add_declared(CLI::App& command, Options& options) {
  const auto flag_of = [](std::string name) {
    std::ranges::replace(name, '_', '-');
    return (name.size() == 1 ? "-" + name + ",--" : "--") + name;
  };
  protocol::for_each_option<Options>(
      [&]<class Value>(const protocol::Option<Options, Value>& option) {
        const std::string flag = flag_of(option.name);
        Value& value = options.*option.member;
        CLI::Option* added = nullptr;
        if constexpr (std::is_same_v<Value, bool>) {
          added = command.add_flag(flag, value, option.help);
        } else if constexpr (std::is_enum_v<Value>) {
          std::vector<std::pair<std::string, Value>> choices;
          for (int i = 0; const std::string& name : protocol::choices_of(value)) {
            if (!name.empty()) choices.emplace_back(name, static_cast<Value>(i));
            ++i;
          }
          added = add_choice(command, flag, value, choices, option.help);
        } else if constexpr (std::is_same_v<Value, double>) {
          added = add_value(command, flag, "X", value, number_from<double>, option.help);
        } else {
          const auto read = [option](const std::string& text) {
            const auto number = number_from<std::uint64_t>(text);
            if (number >= option.least && number <= option.most) return static_cast<Value>(number);
            throw Expected{fmt::format("a whole number from {} to {}", option.least, option.most)};
          };
          added = add_value(command, flag, "N", value, read, option.help);
        }
        if (option.needs != nullptr) added->needs(flag_of(option.needs));
      });
}

}  // namespace hopd::hopctl
