#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "libclient/import/graph/read_options.h"
#include "libclient/import/text/columns.h"

namespace hopd::import {

// How the lines of a text file hold edges.
struct TableLayout {
  char separator = ' ';
  bool header = false;
  bool may_have_header = false;     // Its first row is all words, and only the rest can tell.
  bool header_may_be_edge = false;  // Likewise.
  bool starts_with_names = false;   // Its first column holds an end, by a name.
  Cells names;
  std::size_t columns = 0;
  std::size_t source = 0;  // From 0.
  std::size_t target = 1;
  std::optional<std::size_t> weight;
  std::optional<std::size_t> time;
  std::optional<std::size_t> relation;  // Of triples.
  std::vector<std::size_t> left_out;
  std::string description;
};

// The one that yields two numbers; else tabs; else one that cuts both lines alike; else any that
// cuts.
Separator detect_separator(std::string_view first, std::string_view second);

// How many of the first lines that are neither blank nor comments are a title above the table.
std::size_t count_title_lines(const std::vector<std::string>& lines, const ReadOptions& options);

struct TableTop {
  std::string_view comment;  // The last one above the table.
  std::string_view first;    // The first two lines after any title.
  std::string_view second;   // May be empty.
  Separator separator;
};

// Throws Fault.
TableLayout detect_layout(const TableTop& lines, const ReadOptions& options);

// Whether a line is a header such as "src,dst".
bool names_the_ends(std::string_view line, char separator);

}  // namespace hopd::import
