// A table whose columns have types: a data frame, the result of a query, or a Parquet file.
#pragma once

#include <functional>

#include "libclient/import/graph/graph_file.h"

namespace hopd::import {

// The functions throw Fault.
struct Column {
  std::string name{};
  AttributeFile numbers{};  // Unless it is text. A cell that is a list adds dimensions.
  std::optional<std::vector<std::string>> texts{};
  std::vector<bool> missing{};  // For each value, or empty. A missing float is simply NaN.
  std::string fault{};          // Why its values cannot be used, such as "holds structs".

  std::size_t size() const { return texts ? texts->size() : numbers.info.shape.at(0); }
  bool is_missing(std::size_t at) const { return !missing.empty() && missing[at]; }
  bool has_integers() const { return !texts && numbers.info.dtype < DType::float16; }
  bool has_dates() const { return !texts && numbers.has_dates; }

  // `at` counts through all dimensions. A missing value is NaN.
  double number_at(std::size_t at) const;

  // Throws unless every cell is one integer, whole float or text.
  void check_ids() const;

  // After check_ids. The first gives nothing for text, and for a number that no node can have.
  std::optional<std::uint32_t> node_at(std::size_t row) const;
  std::string id_at(std::size_t row) const;

  // Integers become floats if one is missing.
  AttributeFile attribute() &&;

  // Text is read as in a file.
  AttributeFile times(const std::string& date_format) &&;
};

struct Frame {
  std::vector<std::string> names;
  std::function<Column(std::size_t)> decode;  // Only the columns that are used are decoded.
  std::vector<std::string> index{};           // Those of `names` that were pandas' index.

  Column column(std::size_t place) const;
};

// Files, or a frame.
struct Source {
  std::vector<std::string> paths{};
  std::shared_ptr<const Frame> frame{};

  std::string label() const { return frame ? "the table" : paths.at(0); }
};

}  // namespace hopd::import
