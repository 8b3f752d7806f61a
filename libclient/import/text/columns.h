// A table's columns, as users and messages name them.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "libclient/import/io/fault.h"
#include "libclient/import/text/fields.h"

namespace hopd::import {

// The cells of one row. A table without a header has an empty Cells as its header.
using Cells = std::vector<std::string>;

struct Separator {
  char character;
  const char* name;
};

// The most reliable separator is first: a comma may be decimal, and a space part of a name.
inline constexpr std::array kSeparators{Separator{'\t', "tabs"}, Separator{';', "semicolons"},
                                        Separator{',', "commas"}, Separator{'|', "bars"},
                                        Separator{kBlanks, "spaces"}};

// Empty if the line cannot be split that way.
Cells try_split(std::string_view line, char separator);

// NumPy and SNAP write a header as a comment. Returns nothing unless `comment` names each column.
Cells names_in_comment(std::string_view comment, char separator, std::size_t columns);

// Finds a column by name, ignoring case if none matches exactly. Column indices count from 0.
std::optional<std::size_t> column_named(const std::string& wanted, const Cells& header);

// Returns the index of the column whose number, from 1, is `text`. Throws Fault if there is none.
std::size_t column_numbered(std::string_view text, std::size_t columns);

// Finds a column by its name, or by its number from 1. Throws Fault if there is none.
std::size_t column_called(const std::string& wanted, const Cells& header, std::size_t columns);

// Returns the column's name in quotes, or its number from 1 if it has no name.
std::string column_label(const Cells& header, std::size_t column);
std::string column_labels(const Cells& header, const std::vector<std::size_t>& columns);

// Adds how the first rows were split, to a fault that asks about a table's layout.
Fault showing_rows(const Fault& fault, std::span<const std::string> rows, char separator);

}  // namespace hopd::import
