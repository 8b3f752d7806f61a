#include "libclient/import/arrays/npy_array.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "libclient/import/arrays/npy_header.h"
#include "libclient/import/io/fault.h"
#include "libclient/import/text/dates.h"
#include "libclient/protocol/attributes.h"
#include "libclient/src/graph/elements.h"

namespace hopd::import {
namespace {

DType dtype_of(const NpyHeader& header) {
  if (header.kind == 'M') return DType::int64;
  if (header.kind == 'b' && header.width == 1) return DType::boolean;
  const std::map<char, std::string> kinds{{'i', "int"}, {'u', "uint"}, {'f', "float"}};
  const std::string name =
      kinds.contains(header.kind) ? kinds.at(header.kind) + std::to_string(8 * header.width) : "";
  if (const auto dtype = protocol::dtype_named(name)) return *dtype;
  if (header.type.find("|O") != std::string::npos) {
    throw Fault(
        "it holds Python objects, as a pickle, which is never read. Convert them to integers or "
        "floats with astype, and save again.");
  }
  throw Fault(fmt::format("the array's type is {}. Save it after astype('float32') or the like.",
                          header.type));
}

// Walks the row-major order, keeping track of each element's place in the column-major one.
std::vector<char> in_row_order(const std::vector<char>& values, const NpyHeader& header) {
  std::vector<char> turned(values.size());
  std::vector<std::uint64_t> strides{header.width};
  for (const std::uint64_t length : header.shape) strides.push_back(strides.back() * length);
  std::vector<std::uint64_t> index(header.shape.size());
  std::uint64_t from = 0;
  for (std::size_t to = 0; to < turned.size(); to += header.width) {
    std::copy_n(&values[from], header.width, &turned[to]);
    for (std::size_t axis = index.size(); axis-- > 0; index[axis] = 0) {
      from += strides[axis];
      if (++index[axis] < header.shape[axis]) break;
      from -= strides[axis + 1];
    }
  }
  return turned;
}

template <class Number>
std::vector<Number> numbers_in(const AttributeFile& array) {
  std::vector<Number> numbers(array.values.size() / bytes_of(array.info.dtype));
  const AttributeView view = array.view();
  if (view.info.dtype == DType::float16 || view.info.dtype == DType::bfloat16) {
    throw Fault("the array holds half floats. Save it after astype('float32').");
  }
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    numbers[i] = detail::read_element(view, i, [](auto value) {
      if constexpr (std::is_integral_v<Number> && std::is_floating_point_v<decltype(value)>) {
        if (!(std::abs(value) < 0x1p62 && value == std::floor(value))) {
          throw Fault(
              fmt::format("the array holds {}, where whole numbers belong. Correct it.", value));
        }
      }
      return static_cast<Number>(value);
    });
  }
  return numbers;
}

}  // namespace

AttributeFile read_npy_array(Input& input, std::string name) {
  if (!is_npy(input)) throw Fault("it is no .npy array. Save it with numpy.save.");
  const NpyHeader header = read_npy_header(input);
  AttributeFile file{
      {std::move(name), dtype_of(header), {header.shape.begin(), header.shape.end()}}};
  std::uint64_t bytes = header.width;
  for (const std::uint64_t length : header.shape) {
    if (length > INT64_MAX || __builtin_mul_overflow(bytes, length, &bytes))
      throw Fault("its .npy header is damaged. Save the array again.");
  }
  // The vector grows only as values arrive, since the header's size may be false.
  while (file.values.size() < bytes) {
    const std::string_view some =
        take(input, std::min<std::uint64_t>(bytes - file.values.size(), 1 << 16));
    file.values.insert(file.values.end(), some.begin(), some.end());
  }
  if (!input.peek(1).empty()) throw Fault("more follows the array. Save one array in the file.");
  for (std::size_t at = 0; header.big_endian && at < bytes; at += header.width) {
    std::ranges::reverse(std::span(file.values).subspan(at, header.width));
  }
  if (header.fortran_order) file.values = in_row_order(file.values, header);
  if (header.kind != 'M') return file;
  std::vector<std::int64_t> times = integers_in(file);
  to_microseconds(times, header.time_unit);
  file = AttributeFile::of(file.info.name, DType::int64, times, file.info.shape);
  file.has_dates = true;
  return file;
}

std::vector<std::int64_t> integers_in(const AttributeFile& array) {
  return numbers_in<std::int64_t>(array);
}
std::vector<double> reals_in(const AttributeFile& array) { return numbers_in<double>(array); }

std::vector<std::uint32_t> ids_in(const AttributeFile& array, std::uint64_t bound) {
  std::vector<std::uint32_t> ids;
  for (const std::int64_t id : integers_in(array)) {
    if (static_cast<std::uint64_t>(id) >= bound) {
      throw Fault(fmt::format("it holds {}, where numbers from 0 and below {} belong. Correct it.",
                              id, bound));
    }
    ids.push_back(static_cast<std::uint32_t>(id));
  }
  return ids;
}

void check_rows(const AttributeFile& array, std::uint64_t rows, const char* what) {
  if (!array.info.shape.empty() && static_cast<std::uint64_t>(array.info.shape[0]) == rows) return;
  throw Fault(fmt::format(
      "the array's shape is [{}], but the graph has {} {}s. Give a row for each{}.",
      fmt::join(array.info.shape, ", "), rows, what,
      what[0] == 'n' ? "; if the last nodes have no edges, give `num-nodes`"_marked : ""));
}

}  // namespace hopd::import
