#include "libclient/protocol/options.h"

#include <fmt/format.h>

#include <bit>

namespace hopd::protocol {
namespace {

template <class Value>
std::uint64_t word_of(const Value& value) {
  if constexpr (std::is_same_v<Value, double>) {
    return std::bit_cast<std::uint64_t>(value);
  } else if constexpr (requires { value.has_value(); }) {
    return value.value_or(0);
  } else {
    return static_cast<std::uint64_t>(value);
  }
}

[[noreturn]] void refuse_unknown(const std::string& what) {
  throw Error(ErrorCode::invalid_argument,
              fmt::format("this daemon knows no {}. Upgrade it, or leave that out.", what));
}

}  // namespace

Choices choices_of(Strategy /*type*/) {
  Choices names;
  for (const StrategyInfo& each : kStrategies) names.emplace_back(each.name);
  return names;
}

std::vector<std::uint64_t> encode_options(const SampleOptions& options) {
  std::vector<std::uint64_t> words;
  for_each_option<SampleOptions>(
      [&](const auto& option) { words.push_back(word_of(options.*option.member)); });
  return words;
}

SampleOptions decode_options(std::span<const std::uint64_t> words) {
  SampleOptions options;
  for_each_option<SampleOptions>([&]<class Value>(const Option<SampleOptions, Value>& option) {
    if (words.empty()) return;
    const std::uint64_t word = words.front();
    words = words.subspan(1);
    if constexpr (std::is_enum_v<Value>) {
      static const std::size_t choices = choices_of(Value{}).size();
      if (word >= choices) refuse_unknown(fmt::format("{} {}", option.name, word));
    }
    if constexpr (std::is_same_v<Value, double>) {
      options.*option.member = std::bit_cast<double>(word);
    } else {
      options.*option.member = static_cast<Value>(word);
    }
  });
  if (!words.empty()) refuse_unknown("such option of a sample");
  return options;
}

}  // namespace hopd::protocol
