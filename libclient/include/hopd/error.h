#pragma once

#include <array>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#define HOPD_API __attribute__((visibility("default")))

namespace hopd {

// The numbers travel on the wire. Later releases may add codes.
enum class ErrorCode : std::uint16_t {  // NOLINT(performance-enum-size)
  internal = 0,
  invalid_argument = 1,
  node_out_of_range = 2,
  graph_not_found = 3,
  graph_exists = 4,
  graph_gone = 5,  // The handle's version did not outlive a restart.
  limit_exceeded = 6,
  quota_exceeded = 7,  // This client holds too many batches.
  out_of_memory = 8,
  device_unavailable = 9,
  daemon_unavailable = 10,
  permission_denied = 11,
  bad_message = 12,
  bad_file = 13,
  system = 14,            // The operating system refused: a full disk, too many open files.
  peer_unavailable = 15,  // Another rank of the cluster is down. Asking again later is safe.
};

// In a message, this brackets an option: its name, and optionally a space and a value. Users' text
// cannot forge the mark, since its control characters are escaped.
inline constexpr char kOptionMark = '\037';

namespace detail {

template <std::size_t kSize>
struct MarkedText {
  // NOLINTNEXTLINE(*-avoid-c-arrays): it takes a string literal.
  consteval MarkedText(const char (&literal)[kSize]) {
    for (std::size_t i = 0; i < kSize; ++i) text[i] = literal[i] == '`' ? kOptionMark : literal[i];
  }
  std::array<char, kSize> text{};
};

}  // namespace detail

// A message that names options, such as "Pass `no-header`."_marked.
template <detail::MarkedText kMarked>
constexpr const char* operator""_marked() {
  return kMarked.text.data();
}

// Splits a message at each mark. The parts at odd indices are the options.
inline std::vector<std::string> message_parts(const std::string& marked) {
  std::vector<std::string> parts(1);
  for (const char c : marked)
    c == kOptionMark ? void(parts.emplace_back()) : parts.back().push_back(c);
  return parts;
}

// The message with each option written as hopctl's flag.
inline std::string with_flags(const std::string& marked) {
  std::string text;
  const std::vector<std::string> parts = message_parts(marked);
  for (std::size_t i = 0; i < parts.size(); ++i) text += (i % 2 == 1 ? "--" : "") + parts[i];
  return text;
}

// The library throws this for every failure. what() gives the cause and the remedy.
class HOPD_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& marked)
      : std::runtime_error(with_flags(marked)), code_(code), marked_(marked) {}
  ErrorCode code() const { return code_; }

  // The message with its options marked, for a program that renames them: see message_parts.
  std::string marked() const { return marked_.what(); }

 private:
  ErrorCode code_;
  std::runtime_error marked_;  // Unlike a string, it is copied without throwing.
};

}  // namespace hopd
