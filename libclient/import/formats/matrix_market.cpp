// MatrixMarket coordinate files.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "libclient/import/formats/formats.h"
#include "libclient/import/graph/edge_numbers.h"
#include "libclient/import/io/line_reader.h"
#include "libclient/import/text/fields.h"

namespace hopd::import {
namespace {

constexpr std::string_view kBanner = "matrixmarket";

std::string_view after_marks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of("% \t\r\n\xef\xbb\xbf"), text.size()));
}

// This test is quicker than parsing the number.
bool may_be_zero(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0.eE+-") == std::string_view::npos;
}

class MatrixMarketReader {
 public:
  MatrixMarketReader(Input& input, const ReadOptions& options) : options_(options), lines_(input) {}

  GraphFile read() && {
    lines_.naming_the_line([&] {
      read_banner();
      read_entries();
    });
    GraphFile graph = graph_of_matrix(std::move(edges_), rows_, columns_);
    std::vector<AttributeFile>& attrs = graph.relations[0].attrs;
    if (has_weights_)
      attrs.push_back(AttributeFile::of(graph.weight_attr = "weight", DType::float64, weights_));
    if (has_times_) attrs.push_back(std::move(times_).attribute(graph.time_attr = "time"));
    if (!has_times_) warn_of_zeros(zeros_, graph.remarks);
    if (symmetry_ != "general") graph.reverses = Reverses::to_add;
    graph.remarks.lead_with(fmt::format(
        "MatrixMarket, {} by {}, {}: edges run from row to column{}, and number i is node i-1",
        rows_, columns_, symmetry_, symmetry_ != "general" ? " and back" : ""));
    return graph;
  }

 private:
  void read_banner() {
    std::string_view first;
    while (first.empty()) first = trimmed(lines_.next().value_or("%"));
    const std::string banner = lowered(after_marks(first));
    std::string_view rest = banner;
    take_word(rest);
    const bool is_sparse = take_word(rest) == "matrix" && take_word(rest) == "coordinate";
    const std::string_view field = take_word(rest);
    symmetry_ = take_word(rest);
    const auto is_among = [](std::string_view word, std::initializer_list<std::string_view> words) {
      return std::ranges::count(words, word) > 0;
    };
    if (!is_sparse ||
        !is_among(field, {"real", "double", "integer", "unsigned-integer", "complex", "pattern"}) ||
        !is_among(symmetry_, {"general", "symmetric", "skew-symmetric", "hermitian"})) {
      throw Fault(
          "this MatrixMarket banner is not a sparse matrix's. Write '%%MatrixMarket matrix "
          "coordinate FIELD SYMMETRY'.");
    }
    const bool has_values =
        field != "pattern" && field != "complex" && symmetry_ != "skew-symmetric";
    const auto is_read = [&](const std::string& column, std::string_view role) {
      if (has_values && is_among(column, {"3", "value", role})) return true;
      if (column.empty() || options_.one_of_several) return false;
      throw Fault(has_values ? "an entry has one value. Call it 3, or 'value'."
                             : "it has no values that could be weights or times. Leave out "
                               "`weight` and `time`."_marked);
    };
    has_weights_ = is_read(options_.weight_column, "weight");
    has_times_ = is_read(options_.time_column, "time");
  }

  std::optional<std::string_view> next_entry() {
    while (const std::optional<std::string_view> line = lines_.next()) {
      if (const std::string_view text = trimmed(*line); !text.empty() && !text.starts_with('%'))
        return text;
    }
    return std::nullopt;
  }

  static std::uint64_t take_number(std::string_view& rest, const char* what, std::uint64_t least,
                                   std::uint64_t most) {
    const std::string_view word = take_word(rest);
    const std::optional<std::uint64_t> number = protocol::number_in<std::uint64_t>(word);
    if (number && *number >= least && *number <= most) return *number;
    throw Fault(fmt::format("the {} is {}. Write a whole number from {} to {}.", what,
                            protocol::quote(word), least, most));
  }

  void read_entries() {
    std::string_view size = next_entry().value_or("");
    rows_ = take_number(size, "count of rows", 0, UINT32_MAX);
    columns_ = take_number(size, "count of columns", 0, UINT32_MAX);
    const std::uint64_t entries = take_number(size, "count of entries", 0, INT64_MAX);
    check_node_count(rows_ + (rows_ == columns_ ? 0 : columns_), options_.limits);
    check_edge_count(entries, options_.limits);
    const bool mirrored = symmetry_ != "general";
    if (mirrored && rows_ != columns_)
      throw Fault("a matrix that is not square cannot be symmetric. Call it 'general'.");
    std::array<bool, 2> has_triangle{};
    while (std::optional<std::string_view> rest = next_entry()) {
      if (edges_.sources.size() == entries)
        throw Fault(fmt::format("there are more than the {} entries announced. Correct the count.",
                                entries));
      const std::uint64_t row = take_number(*rest, "row", 1, rows_);
      const std::uint64_t column = take_number(*rest, "column", 1, columns_);
      if (row != column) has_triangle.at(row > column ? 1 : 0) = true;
      if (mirrored && has_triangle[0] && has_triangle[1]) {
        throw Fault(
            "a symmetric matrix stores one triangle, and this has entries in both. If it is whole, "
            "call it 'general'.");
      }
      edges_.sources.push_back(static_cast<std::uint32_t>(row - 1));
      edges_.targets.push_back(static_cast<std::uint32_t>(column - 1));
      const std::string_view value = take_word(*rest);
      if (may_be_zero(value) && take_word(*rest).empty())
        zeros_ += signed_number_in(value) == 0 ? 1 : 0;
      if (has_weights_) weights_.push_back(weight_in(value));
      if (has_times_) times_.add(value);
    }
    if (edges_.sources.size() == entries) return;
    throw Fault(fmt::format("it ends after {} of its {} entries. Download or copy the file again.",
                            edges_.sources.size(), entries));
  }

  const ReadOptions& options_;
  LineReader lines_;
  std::string symmetry_;
  bool has_weights_ = false;
  bool has_times_ = false;
  std::uint64_t rows_ = 0;
  std::uint64_t columns_ = 0;
  std::uint64_t zeros_ = 0;
  EdgeFile edges_;
  std::vector<double> weights_;
  TimeList times_;
};

}  // namespace

bool is_matrix_market(Input& input) {
  const std::string_view start = input.peek(64).substr(0, 64);
  return start.find('%') != std::string_view::npos &&
         lowered(after_marks(start)).starts_with(kBanner);
}

GraphFile read_matrix_market(Input& input, const ReadOptions& options) {
  return MatrixMarketReader(input, options).read();
}

}  // namespace hopd::import
