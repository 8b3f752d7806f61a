#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "libclient/import/input.h"

namespace hopd::import {

// Throws Fault for what is not lines of text.
class LineReader {
 public:
  explicit LineReader(Input& input) : input_(input) {}

  // Without its end, which is LF, CRLF or CR. Valid until the next call.
  std::optional<std::string_view> next() {
    ++number_;
    std::string_view rest = input_.peek(1);
    if (rest.empty()) return std::nullopt;
    std::size_t size = line_size(rest);
    if (size + 1 >= rest.size()) {
      rest = input_.peek(kMaxLineBytes + 2);
      size = line_size(rest);
    }
    if (size < rest.size() && rest[size] == '\0') {
      throw Fault("this is not text. Give text in UTF-8, or edges as a .npy file.");
    }
    if (size > kMaxLineBytes) {
      throw Fault(fmt::format("the line is longer than {} bytes. Put each entry on its own line.",
                              kMaxLineBytes));
    }
    input_.skip(std::min(size + (rest.substr(size).starts_with("\r\n") ? 2 : 1), rest.size()));
    const std::string_view line = rest.substr(0, size);
    // Files that were joined have a byte order mark in the middle too.
    return line.substr(line.starts_with("\xef\xbb\xbf") ? 3 : 0);
  }

  std::uint64_t number() const { return number_; }

 private:
  static constexpr std::size_t kMaxLineBytes = std::size_t{1} << 20;

  static std::size_t line_size(std::string_view text) {
    return std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r' || c == '\0'; }) -
           text.begin();
  }

  Input& input_;
  std::uint64_t number_ = 0;
};

}  // namespace hopd::import
