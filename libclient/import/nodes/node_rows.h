// The rows of a text table about nodes.
#pragma once

#include <span>
#include <unordered_set>

#include "libclient/import/nodes/node_layout.h"

namespace hopd::import {

// Failures throw Fault. The class borrows its constructor's arguments.
class NodeRows {
 public:
  using Row = std::span<const std::string_view>;

  NodeRows(Input& input, const NodeFinder& nodes, const ColumnChoice& choice);

  void for_each(const std::function<void(Row)>& take);

  const NodeLayout& layout() const { return layout_; }
  const NodeColumns& columns() const { return columns_; }
  std::string label_of(std::size_t column) const { return column_label(layout_.names, column); }
  std::uint64_t line() const { return reader_.line(); }

  // Whether the first column of values has a list of numbers near its top.
  bool has_vectors() const;

  std::string description() const;
  std::vector<std::string> warnings() const;

 private:
  // A column that could hold the ids instead, since its cells have all been distinct so far.
  struct Rival {
    std::size_t column;
    std::unordered_set<std::size_t> hashes{};
    std::size_t known_nodes = 0;
  };

  bool is_comment(std::string_view line) const;
  Row cells_of(std::string_view row);
  void follow_rivals(Row cells);
  Fault asking(const Fault& fault) const;

  const NodeFinder& nodes_;
  RowReader reader_;
  TopRows top_;
  NodeLayout layout_;
  NodeColumns columns_;
  FieldSplitter splitter_;
  std::vector<Rival> rivals_;
  std::size_t known_nodes_ = 0;  // Known nodes in the id column, counted while rivals remain.
};

}  // namespace hopd::import
