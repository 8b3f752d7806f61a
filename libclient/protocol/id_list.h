// Ids as the wire and a stored graph hold them: all their text, and where each begins.
#pragma once

#include <hopd/error.h>

#include <algorithm>
#include <span>
#include <string_view>
#include <vector>

namespace hopd::protocol {

inline void append_id(std::vector<std::uint64_t>& offsets, std::vector<std::uint8_t>& text,
                      std::string_view id) {
  if (offsets.empty()) offsets.push_back(0);
  text.insert(text.end(), id.begin(), id.end());
  offsets.push_back(text.size());
}

// The result borrows `text`.
inline std::vector<std::string_view> ids_in(std::span<const std::uint64_t> offsets,
                                            std::span<const std::uint8_t> text) {
  if (!std::ranges::is_sorted(offsets) || (!offsets.empty() && offsets.back() > text.size()))
    throw Error(ErrorCode::bad_message, "a list of ids is malformed. Use hopd's client library.");
  std::vector<std::string_view> ids;
  for (std::size_t i = 1; i < offsets.size(); ++i) {
    ids.emplace_back(reinterpret_cast<const char*>(text.data()) + offsets[i - 1],
                     offsets[i] - offsets[i - 1]);
  }
  return ids;
}

}  // namespace hopd::protocol
