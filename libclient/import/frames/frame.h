// A table whose columns have types: a data frame, the result of a query, or a Parquet file.
#pragma once

#include <functional>

#include "libclient/import/graph/graph_file.h"

namespace hopd::import {

// The functions throw Fault.
struct Column {
  std::string name{};
  AttributeFile numbers{};  // Unused for text. Cells that are lists add dimensions.
  std::optional<std::vector<std::string>> texts{};
  std::vector<bool> missing{};  // One flag a value, or empty. A missing float is NaN instead.
  std::string fault{};          // Why its values cannot be used, such as "holds structs".

  std::size_t size() const { return texts ? texts->size() : numbers.info.shape.at(0); }
  bool is_missing(std::size_t at) const { return !missing.empty() && missing[at]; }
  bool has_integers() const { return !texts && numbers.info.dtype < DType::float16; }
  bool has_dates() const { return !texts && numbers.has_dates; }

  // `at` is a flat index over all dimensions. A missing value is NaN.
  double number_at(std::size_t at) const;

  // Throws unless every cell is one integer, whole float or text.
  void check_ids() const;

  // Call check_ids before these two. `node_at` gives nothing for text or an out-of-range number.
  std::optional<std::uint32_t> node_at(std::size_t row) const;
  std::string id_at(std::size_t row) const;

  // Integers become floats if one is missing.
  AttributeFile attribute() &&;

  // Returns the column as times. Text is parsed as it would be in a text file.
  AttributeFile times(const std::string& date_format) &&;
};

struct Frame {
  std::vector<std::string> names;
  std::function<Column(std::size_t)> decode;  // Only the columns that are used are decoded.
  std::vector<std::string> index{};           // The names of pandas' index columns.

  Column column(std::size_t place) const;
};

// Where a table or a graph comes from: either files or a frame.
struct Source {
  std::vector<std::string> paths{};
  std::shared_ptr<const Frame> frame{};

  std::string label() const { return frame ? "the table" : paths.at(0); }
};

}  // namespace hopd::import
