// Tells an edge list's comments from edges whose first id starts like one, such as #ml,bob.
#pragma once

#include "libclient/import/formats/table_layout.h"
#include "libclient/import/graph/graph_file.h"

namespace hopd::import {

// Failures throw Fault. Each `text` is a line for which starts_like_comment is true.
class EdgeComments {
 public:
  // Whether `text` is a comment under any layout. Above the first row it always is.
  static bool is_surely_comment(std::string_view text, bool is_below_a_row);

  void add_comment(std::string_view text, std::uint64_t line, bool is_below_a_row);

  // Decides about a line that is not surely a comment. It can be an edge only under a header.
  bool take_as_edge(std::string_view text, std::uint64_t line, const TableLayout& layout);

  // Throws if, given the whole graph, some line could be either a comment or an edge.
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
