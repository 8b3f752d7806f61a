// Tells an edge list's comments from edges whose first id starts like one, such as #ml,bob.
#pragma once

#include "libclient/import/formats/table_layout.h"
#include "libclient/import/graph/graph_file.h"

namespace hopd::import {

// All of it throws Fault. Each `text` starts like a comment.
class EdgeComments {
 public:
  // Whether no table could make a row of it. A line above the first row is never one.
  static bool is_surely_comment(std::string_view text, bool is_below_a_row);

  void add_comment(std::string_view text, std::uint64_t line, bool is_below_a_row);

  // Decides about any other line. Only under a header can it be an edge.
  bool take_as_edge(std::string_view text, std::uint64_t line, const TableLayout& layout);

  // Only the whole file shows whether a line could have been read the other way.
  void check(const TableLayout& layout, const GraphFile& graph) const;

  std::uint64_t count() const { return count_; }
  bool call_it_undirected() const { return call_it_undirected_; }

 private:
  struct Doubtful {
    std::uint64_t line;
    std::string text;
    bool is_edge;
  };

  void doubt(std::string_view text, std::uint64_t line, bool is_edge);

  std::uint64_t count_ = 0;
  bool call_it_undirected_ = false;
  std::vector<Doubtful> doubtful_;
};

}  // namespace hopd::import
