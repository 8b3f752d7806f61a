#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "libclient/import/read_options.h"

namespace hopd::import {

// How the lines of a text file hold edges.
struct TableLayout {
  char separator = ' ';
  bool header = false;
  bool may_have_header = false;  // Its first row is all words, and only the rest can tell.
  std::string header_line;
  std::size_t columns = 0;
  std::size_t source = 0;  // From 0.
  std::size_t target = 1;
  std::optional<std::size_t> weight;
  std::optional<std::size_t> time;
  std::string description;
};

// How many of the first lines that are neither blank nor comments are a title above the table.
std::size_t count_title_lines(const std::vector<std::string>& lines, const ReadOptions& options);

struct TableTop {
  std::string_view comment;       // The last one above the table.
  std::string_view first;         // The first two lines after any title.
  std::string_view second;        // May be empty.
  std::optional<char> separator;  // If the file has named one.
};

// Throws Fault.
TableLayout detect_layout(const TableTop& lines, const ReadOptions& options);

// Empty if the line cannot be split that way.
std::vector<std::string> try_split(std::string_view line, char separator);

// In any case, if none has that very name.
std::optional<std::size_t> column_named(const std::string& wanted,
                                        const std::vector<std::string>& header);

// By its name, or its number from 1. The header may be empty. Throws Fault.
std::size_t column_called(const std::string& wanted, const std::vector<std::string>& header,
                          std::size_t columns);

// Whether a line is a header such as "src,dst".
bool names_the_ends(std::string_view line, char separator);

// The column, from 0, that text such as "2" numbers. Throws Fault if it is no number up to
// `columns`.
std::size_t column_numbered(std::string_view text, std::size_t columns);

}  // namespace hopd::import
