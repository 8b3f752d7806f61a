// The rows of a text table about nodes.
#pragma once

#include <span>
#include <unordered_set>

#include "libclient/import/fields.h"
#include "libclient/import/node_columns.h"
#include "libclient/import/node_files.h"
#include "libclient/import/row_reader.h"

namespace hopd::import {

// All of it throws Fault. It borrows its arguments.
class NodeRows {
 public:
  using Cells = std::span<const std::string_view>;

  NodeRows(Input& input, const NodeFile& graph, AttributeKind kind, const ColumnChoice& choice);

  // Gives each row's node, and all its cells.
  void for_each(const std::function<void(std::uint32_t, Cells)>& take);

  // `what` every node needs.
  void check_complete(const char* what) const;

  const std::vector<std::string>& names() const { return names_; }  // None without a header.
  const NodeColumns& columns() const { return columns_; }
  std::uint64_t line() const { return line_; }
  std::string description() const;

 private:
  // Another column that has held a different node in each row so far.
  struct Rival {
    std::size_t column;
    std::unordered_set<std::uint32_t> seen{};
  };

  void read_top(const ColumnChoice& choice);
  void find_header(std::vector<std::vector<std::string>>& rows, const ColumnChoice& choice);
  Cells cells_of(std::string_view row);
  std::uint32_t node_in(Cells cells);

  const NodeFile& graph_;
  NodeFinder nodes_;
  RowReader reader_;
  TopRows top_;
  FieldSplitter splitter_;
  char separator_ = kBlanks;
  std::size_t first_row_ = 0;  // Among the top ones.
  std::size_t titles_ = 0;
  std::size_t margin_ = 0;  // Empty columns on the left.
  std::size_t width_ = 0;
  std::string header_row_;
  std::vector<std::string> names_;
  NodeColumns columns_;
  std::vector<Rival> rivals_;
  std::vector<bool> seen_;
  std::uint64_t line_ = 0;
};

}  // namespace hopd::import
