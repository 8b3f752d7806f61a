#include "libclient/import/end_names.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <span>

namespace hopd::import {
namespace {

using Names = std::vector<std::string>;
using NamePair = std::pair<std::string_view, std::string_view>;

// As `plain_name` leaves them.
constexpr std::array<NamePair, 13> kEndNames{{{"src", "dst"},
                                              {"src", "dest"},
                                              {"src", "tgt"},
                                              {"src", "trg"},
                                              {"source", "target"},
                                              {"source", "destination"},
                                              {"source", "dest"},
                                              {"from", "to"},
                                              {"u", "v"},
                                              {"head", "tail"},
                                              {"node1", "node2"},
                                              {"id1", "id2"},
                                              {"nodea", "nodeb"}}};

// As often those of a span of time.
constexpr std::array<NamePair, 1> kSpanNames{{{"start", "end"}}};

// "from_user" and ":START_ID" become "from" and "start", but "from_date" nothing.
std::string first_word(std::string_view name) {
  constexpr std::array<std::string_view, 9> kOfTime{"time",  "date", "datetime", "timestamp", "ts",
                                                    "month", "year", "day",      "at"};
  name.remove_prefix(std::min(name.find_first_not_of(":#% "), name.size()));
  const std::size_t end = std::min(name.find_first_of("_-. "), name.size());
  const bool is_of_time = std::ranges::count(kOfTime, plain_name(name.substr(end))) > 0;
  return is_of_time ? "" : plain_name(name.substr(0, end));
}

std::optional<NamedEnds> pair_among(const Names& names, std::span<const NamePair> pairs) {
  const auto column_of = [&](std::string_view name) {
    return static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
  };
  std::optional<NamedEnds> found;
  for (const auto& [source, target] : pairs) {
    const auto matches = std::ranges::count(names, source) * std::ranges::count(names, target);
    if (matches == 0) continue;
    if (found) return NamedEnds{found->source, found->target, true};
    found = {column_of(source), column_of(target), matches > 1};
  }
  return found;
}

std::optional<NamedEnds> pair_in(const Names& header, std::span<const NamePair> pairs) {
  for (const auto reduce : {plain_name, first_word}) {
    Names names(header.size());
    std::ranges::transform(header, names.begin(), reduce);
    if (const std::optional<NamedEnds> found = pair_among(names, pairs)) return found;
  }
  return std::nullopt;
}

}  // namespace

std::optional<NamedEnds> named_ends(const Names& header) {
  if (const std::optional<NamedEnds> found = pair_in(header, kEndNames)) return found;
  std::optional<NamedEnds> span = pair_in(header, kSpanNames);
  if (span) span->doubtful |= std::min(span->source, span->target) >= 2;
  return span;
}

std::string plain_name(std::string_view name) {
  std::string plain;
  for (const unsigned char c : name) {
    if (std::isalnum(c) != 0 || c >= 0x80) plain += static_cast<char>(std::tolower(c));
  }
  for (const std::string_view suffix : {"id", "node"}) {
    if (plain.size() > suffix.size() && plain.ends_with(suffix)) {
      plain.resize(plain.size() - suffix.size());
    }
  }
  return plain;
}

bool is_row_label(std::string_view name) {
  constexpr std::array<std::string_view, 4> kLabels{"", "unnamed0", "index", "idx"};
  return std::ranges::count(kLabels, plain_name(name)) > 0;
}

}  // namespace hopd::import
