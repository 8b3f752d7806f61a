#include "libclient/import/frames/arrow.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <deque>

#include "libclient/protocol/elements.h"
#include "libclient/protocol/text.h"

namespace hopd::import {
namespace {

struct Batches {
  Batches() = default;
  Batches(const Batches&) = delete;
  Batches& operator=(const Batches&) = delete;
  ~Batches() {
    for (ArrowArray& batch : arrays) batch.release(&batch);
    if (schema.release != nullptr) schema.release(&schema);
  }

  ArrowSchema schema{};
  std::deque<ArrowArray> arrays;
};

// The string lists Arrow's format letters in the order of DType. Arrow has no bfloat16.
std::optional<DType> plain_type(std::string_view format) {
  const std::size_t place = std::string_view("bcCsSiIlLe fg").find(format);
  if (format.size() != 1 || place == std::string_view::npos) return std::nullopt;
  return static_cast<DType>(place);
}

// In the functions that follow, `at` already includes the array's offset.
template <class T>
T value_in(const ArrowArray& array, int buffer, std::int64_t at) {
  T value;
  std::memcpy(&value, static_cast<const char*>(array.buffers[buffer]) + at * sizeof(T), sizeof(T));
  return value;
}

bool bit_in(const ArrowArray& array, int buffer, std::int64_t at) {
  return (value_in<std::uint8_t>(array, buffer, at / 8) >> (at % 8) & 1) != 0;
}

// Where a cell of text or a list begins.
std::int64_t start_in(const ArrowArray& array, bool is_large, std::int64_t at) {
  return is_large ? value_in<std::int64_t>(array, 1, at) : value_in<std::int32_t>(array, 1, at);
}

std::string_view text_in(const ArrowArray& array, std::string_view format, std::int64_t at) {
  if (format != "vu") {
    const std::int64_t start = start_in(array, format == "U", at);
    const std::size_t size = start_in(array, format == "U", at + 1) - start;
    return {static_cast<const char*>(array.buffers[2]) + start, size};
  }
  // A string view holds a length, then either short text or a prefix, a buffer index and an offset.
  constexpr std::size_t kMostInline = 12;
  const auto view = value_in<std::array<std::uint32_t, 4>>(array, 1, at);
  if (view[0] <= kMostInline)
    return {static_cast<const char*>(array.buffers[1]) + at * sizeof view + sizeof view[0],
            view[0]};
  return {static_cast<const char*>(array.buffers[2 + view[2]]) + view[3], view[0]};
}

// Appends one column's cells, batch after batch.
class Decoder {
 public:
  explicit Decoder(const ArrowSchema& schema) {
    const ArrowSchema* leaf = &schema;
    for (;;) {
      format_ = leaf->format;
      const bool is_list = format_ == "+l" || format_ == "+L" || format_.starts_with("+w:");
      if (!is_list && leaf->dictionary == nullptr) break;
      leaf = is_list ? leaf->children[0] : leaf->dictionary;
      if (is_list) widths_.push_back(-1);
    }
    column_.numbers.has_dates = format_.starts_with("td") || format_.starts_with("ts");
    // A decimal is d:PRECISION,SCALE, and has 128 bits unless a third number says otherwise.
    const bool is_decimal = format_.starts_with("d:") && !format_.ends_with(",256");
    dtype() = plain_type(format_).value_or(column_.has_dates() ? DType::int64 : DType::float64);
    if (widths_.empty() && (format_ == "u" || format_ == "U" || format_ == "vu")) {
      column_.texts.emplace();
    } else if (!plain_type(format_) && !column_.has_dates() && !is_decimal && format_ != "n") {
      column_.fault =
          fmt::format("has values of the Arrow type {}", protocol::quote(schema.format));
    }
  }

  bool is_usable() const { return column_.fault.empty(); }

  // `first` does not include the array's offset.
  // NOLINTNEXTLINE(misc-no-recursion)
  void append(const ArrowSchema& schema, const ArrowArray& array, std::int64_t first,
              std::int64_t count, std::size_t depth = 0) {
    const std::string_view format = schema.format;
    const std::int64_t begin = array.offset + first;
    const bool has_nulls = format == "n" || (array.null_count != 0 && array.buffers[0] != nullptr);
    if (!has_nulls && schema.dictionary == nullptr && format != "b" && plain_type(format)) {
      const auto* const values = static_cast<const char*>(array.buffers[1]);
      return add(values + begin * bytes_of(dtype()), count);
    }
    for (std::int64_t at = begin; at < begin + count && column_.fault.empty(); ++at) {
      if (has_nulls && (format == "n" || !bit_in(array, 0, at))) {
        add_missing(depth);
      } else if (schema.dictionary != nullptr) {
        const AttributeView places{{"", plain_type(format).value_or(DType::int32)},
                                   array.buffers[1]};
        const auto place = protocol::read_element(
            places, at, [](auto each) { return static_cast<std::int64_t>(each); });
        append(*schema.dictionary, *array.dictionary, place, 1, depth);
      } else if (depth < widths_.size()) {
        const std::optional fixed =
            protocol::number_in<std::int64_t>(format.substr(format.find(':') + 1));
        const std::int64_t start = fixed ? at * *fixed : start_in(array, format == "+L", at);
        const std::int64_t width = fixed ? *fixed : start_in(array, format == "+L", at + 1) - start;
        if (widths_[depth] >= 0 && widths_[depth] != width)
          column_.fault = "holds lists of different lengths";
        widths_[depth] = width;
        append(*schema.children[0], *array.children[0], start, width, depth + 1);
      } else {
        add_value(array, at);
      }
    }
  }

  Column finish(std::int64_t rows) && {
    column_.numbers.info.shape = {rows};
    for (const std::int64_t width : widths_)
      column_.numbers.info.shape.push_back(std::max<std::int64_t>(width, 0));
    if (!column_.missing.empty()) column_.missing.resize(count_);
    return std::move(column_);
  }

 private:
  DType& dtype() { return column_.numbers.info.dtype; }

  void add(const void* values, std::size_t count = 1) {
    std::vector<char>& bytes = column_.numbers.values;
    const auto* const first = static_cast<const char*>(values);
    bytes.insert(bytes.end(), first, first + count * bytes_of(dtype()));
    count_ += count;
  }

  void add_missing(std::size_t depth) {
    if (depth < widths_.size()) column_.fault = "lacks a list in some row";
    if (column_.texts) return void(column_.texts->emplace_back());
    const std::uint64_t blank = dtype() == DType::float64   ? 0x7ff8000000000000
                                : dtype() == DType::float32 ? 0x7fc00000
                                : dtype() == DType::float16 ? 0x7e00
                                                            : 0;  // NaN, or else 0.
    add(&blank);
    if (blank != 0) return;
    column_.missing.resize(count_);
    column_.missing.back() = true;
  }

  void add_value(const ArrowArray& array, std::int64_t at) {
    if (column_.texts) return void(column_.texts->emplace_back(text_in(array, format_, at)));
    if (column_.has_dates()) return add_date(array, at);
    if (format_ == "b") {
      const bool truth = bit_in(array, 1, at);
      return add(&truth);
    }
    if (plain_type(format_))
      return add(static_cast<const char*>(array.buffers[1]) + at * bytes_of(dtype()));
    std::string_view scale = format_.substr(format_.find(',') + 1);
    const __int128_t digits = scale.ends_with(",32")   ? value_in<std::int32_t>(array, 1, at)
                              : scale.ends_with(",64") ? value_in<std::int64_t>(array, 1, at)
                                                       : value_in<__int128_t>(array, 1, at);
    const int exponent = -protocol::number_in<int>(scale.substr(0, scale.find(','))).value_or(0);
    const double number =
        protocol::number_in<double>(fmt::format("{}e{}", digits, exponent)).value_or(NAN);
    add(&number);
  }

  // The format's third letter is the unit.
  void add_date(const ArrowArray& array, std::int64_t at) {
    const char unit = format_[2];
    const __int128_t given =
        unit == 'D' ? value_in<std::int32_t>(array, 1, at) : value_in<std::int64_t>(array, 1, at);
    const __int128_t nanoseconds = given * (unit == 'D'   ? 86'400'000'000'000
                                            : unit == 's' ? 1'000'000'000
                                            : unit == 'm' ? 1'000'000
                                            : unit == 'u' ? 1000
                                                          : 1);
    const auto microseconds = static_cast<std::int64_t>(nanoseconds / 1000);
    if (__int128_t{microseconds} * 1000 != nanoseconds)
      column_.fault = "has a date that is finer than microseconds, or out of range";
    add(&microseconds);
  }

  Column column_;
  std::string_view format_;           // The format inside any lists and dictionaries.
  std::vector<std::int64_t> widths_;  // The length of each level of lists; -1 until seen.
  std::size_t count_ = 0;             // How many numbers have been added.
};

}  // namespace

Frame read_arrow_stream(ArrowArrayStream& stream) {
  const auto check = [&](int status) {
    if (status == 0) return;
    const char* const cause = stream.get_last_error(&stream);
    throw Error(ErrorCode::bad_file,
                fmt::format("the table could not be read: {}. Check its source.",
                            protocol::printable(cause != nullptr ? cause : "no cause was given")));
  };
  const auto batches = std::make_shared<Batches>();
  check(stream.get_schema(&stream, &batches->schema));
  if (std::string_view(batches->schema.format) != "+s")
    throw Error(ErrorCode::invalid_argument, "this is one column, and no table. Give a table.");
  for (ArrowArray next{}; check(stream.get_next(&stream, &next)), next.release != nullptr;)
    batches->arrays.push_back(next);

  Frame frame;
  for (const ArrowSchema* column : std::span(batches->schema.children, batches->schema.n_children))
    frame.names.emplace_back(column->name != nullptr ? column->name : "");
  frame.decode = [batches](std::size_t place) {
    const ArrowSchema& schema = *batches->schema.children[place];
    Decoder decoder(schema);
    std::int64_t rows = 0;
    for (const ArrowArray& batch : batches->arrays) {
      if (decoder.is_usable())
        decoder.append(schema, *batch.children[place], batch.offset, batch.length);
      rows += batch.length;
    }
    return std::move(decoder).finish(rows);
  };
  return frame;
}

}  // namespace hopd::import
