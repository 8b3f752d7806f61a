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
  bool may_have_header = false;     // The first row was taken for an edge, but may be a header.
  bool header_may_be_edge = false;  // The first row was taken for a header, but may be an edge.
  bool starts_with_names = false;   // The first column holds sources or targets, with text ids.
  Cells names;
  std::size_t columns = 0;
  std::size_t source = 0;  // Column indices count from 0.
  std::size_t target = 1;
  std::optional<std::size_t> weight;
  std::optional<std::size_t> time;
  std::optional<std::size_t> relation;  // Set only for triples.
  std::vector<std::size_t> left_out;
  std::string description;
};

// Prefers a separator that yields two integers, then tabs, then one that splits both lines into
// equally many columns, and then any that splits the first line.
Separator detect_separator(std::string_view first, std::string_view second);

// How many of the first lines that are neither blank nor comments are a title above the table.
std::size_t count_title_lines(const std::vector<std::string>& lines, const ReadOptions& options);

struct TableTop {
  std::string_view comment;  // The last comment above the table.
  std::string_view first;    // The first two lines after any title.
  std::string_view second;   // May be empty.
  Separator separator;
};

// Throws Fault.
TableLayout detect_layout(const TableTop& lines, const ReadOptions& options);

// Whether a line is a header such as "src,dst".
bool names_the_ends(std::string_view line, char separator);

}  // namespace hopd::import
