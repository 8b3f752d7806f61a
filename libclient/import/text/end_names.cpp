#include "libclient/import/text/end_names.h"

#include <fmt/format.h>
#include <hopd/error.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <span>

#include "libclient/protocol/relation_name.h"
#include "libclient/protocol/text.h"

namespace hopd::import {
namespace {

using Names = std::vector<std::string>;
using NamePair = std::pair<std::string_view, std::string_view>;

// Common names of source and target columns, in the form that `plain_name` returns.
constexpr std::array<NamePair, 16> kEndNames{{{"src", "dst"},
                                              {"src", "dest"},
                                              {"src", "tgt"},
                                              {"src", "trg"},
                                              {"source", "target"},
                                              {"source", "destination"},
                                              {"source", "dest"},
                                              {"from", "to"},
                                              {"sender", "receiver"},
                                              {"sender", "recipient"},
                                              {"u", "v"},
                                              {"head", "tail"},
                                              {"subject", "object"},
                                              {"node1", "node2"},
                                              {"id1", "id2"},
                                              {"nodea", "nodeb"}}};

// These names are tried last, since they bound a span of time as often as an edge.
constexpr std::array<NamePair, 1> kSpanNames{{{"start", "end"}}};

// Returns the first or last word, as in "from_user" or "userFrom", but "" for "from_date".
std::string outer_word(std::string_view name, bool last) {
  constexpr std::array<std::string_view, 9> kOfTime{"time",  "date", "datetime", "timestamp", "ts",
                                                    "month", "year", "day",      "at"};
  Names words = words_in(name);
  if (words.size() > 1 && words.back() == "id") words.pop_back();
  const bool is_of_time = std::ranges::find_first_of(words, kOfTime) != words.end();
  if (words.empty() || is_of_time) return "";
  return plain_name(last ? words.back() : words.front());
}

std::string first_word(std::string_view name) { return outer_word(name, false); }
std::string last_word(std::string_view name) { return outer_word(name, true); }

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
  for (const auto reduce : {plain_name, first_word, last_word}) {
    Names names(header.size());
    std::ranges::transform(header, names.begin(), reduce);
    std::optional<NamedEnds> found = pair_among(names, pairs);
    if (!found) continue;
    // "valid_from" and "valid_to" may as well be times.
    found->doubtful |= reduce == last_word && header.size() > 3;
    return found;
  }
  return std::nullopt;
}

// Drops a plural's s, so that the type "users" matches the column "userId".
std::string singular_name(std::string_view name) {
  std::string plain = plain_name(name);
  if (plain.size() > 1 && plain.ends_with('s')) plain.pop_back();
  return plain;
}

std::optional<NamedEnds> ends_by_type(const Names& header, const std::string& relation) {
  const auto name = protocol::RelationName::parse(relation);
  const std::string source = singular_name(name.source);
  const std::string target = singular_name(name.target);
  if (source == target) return std::nullopt;
  Names names(header.size());
  std::ranges::transform(header, names.begin(), singular_name);
  const std::array types{NamePair(source, target)};
  if (const std::optional<NamedEnds> found = pair_among(names, types)) return found;
  if (const std::optional<NamedEnds> found = pair_in(header, types)) return found;
  // With only two columns, one matching name is enough to show that the target comes first.
  if (names.size() == 2 && (names[1] == source || names[0] == target))
    return NamedEnds{1, 0, false};
  return std::nullopt;
}

}  // namespace

std::optional<NamedEnds> named_ends(const Names& header, const std::string& relation) {
  const std::optional<NamedEnds> by_word = pair_in(header, kEndNames);
  std::optional<NamedEnds> by_type =
      relation.empty() ? std::nullopt : ends_by_type(header, relation);
  if (by_word && by_type && header.size() > 2) {
    by_type->doubtful |= by_word->source != by_type->source || by_word->target != by_type->target;
    return by_type;
  }
  if (by_word || by_type) return by_word ? by_word : by_type;
  std::optional<NamedEnds> span = pair_in(header, kSpanNames);
  if (span) span->doubtful |= std::min(span->source, span->target) >= 2;
  return span;
}

std::string warning_of_two_kinds(const std::string& source, const std::string& target) {
  const auto stem = [](const std::string& name) {
    std::string plain = plain_name(name);
    std::erase_if(plain, [](unsigned char c) { return std::isdigit(c) != 0; });
    return plain_name(plain);
  };
  // "user_a" and "user_b" are of one kind.
  if (named_ends({source, target}) || stem(source) == stem(target) ||
      first_word(source) == first_word(target) || last_word(source) == last_word(target))
    return "";
  return fmt::format(
      "columns {} and {} share one numbering, so equal numbers are one node. If they hold two "
      "kinds of node, load them with `relation SRC:REL:DST=PATH`"_marked,
      protocol::quote(source), protocol::quote(target));
}

Names words_in(std::string_view name) {
  Names words;
  unsigned char before = ' ';
  const auto is_in_word = [](unsigned char c) { return std::isalnum(c) != 0 || c >= 0x80; };
  for (const unsigned char c : name) {
    if (is_in_word(c)) {
      if (!is_in_word(before) || (std::isupper(c) != 0 && std::islower(before) != 0))
        words.emplace_back();
      words.back() += static_cast<char>(std::tolower(c));
    }
    before = c;
  }
  return words;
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

bool is_relation_column(std::string_view name) {
  constexpr std::array<std::string_view, 4> kNames{"relation", "rel", "predicate", "relationship"};
  return std::ranges::count(kNames, plain_name(name)) > 0;
}

bool is_row_label(std::string_view name) {
  constexpr std::array<std::string_view, 5> kLabels{"", "unnamed0", "index", "idx", "indexlevel0"};
  return std::ranges::count(kLabels, plain_name(name)) > 0;
}

}  // namespace hopd::import
