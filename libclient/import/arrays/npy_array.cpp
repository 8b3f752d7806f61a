#include "libclient/import/arrays/npy_array.h"

#include <fmt/ranges.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

#include "libclient/import/arrays/npy_header.h"
#include "libclient/import/io/fault.h"
#include "libclient/import/text/dates.h"
#include "libclient/protocol/attributes.h"
#include "libclient/protocol/elements.h"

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

// A large table of floats is mapped, so that it may be larger than memory. Returns false for any
// other array, and for a file that is not just as long as its header says.
bool map_table(const Input& input, const NpyHeader& header, std::uint64_t bytes,
               AttributeFile& file) {
  constexpr std::uint64_t kLeastMapped = 1 << 20;
  struct stat status{};
  if (!input.file() || bytes < kLeastMapped || header.kind != 'f' || header.shape.size() < 2 ||
      header.shape.back() < 2 || header.big_endian || header.fortran_order ||
      fstat(input.file()->get(), &status) != 0 ||
      static_cast<std::uint64_t>(status.st_size) - input.bytes_read() != bytes)
    return false;
  const auto size = static_cast<std::size_t>(status.st_size);
  void* const mapped = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, input.file()->get(), 0);
  if (mapped == MAP_FAILED) return false;
  file.owners.emplace_back(mapped, [size](void* start) { munmap(start, size); });
  madvise(mapped, size, MADV_SEQUENTIAL);
  file.parts = {{static_cast<const char*>(mapped) + input.bytes_read(), file.info.shape[0]}};
  return true;
}

template <class Number>
std::vector<Number> numbers_in(const AttributeFile& array) {
  std::vector<Number> numbers(array.values.size() / bytes_of(array.info.dtype));
  const AttributeView view = array.view();
  if (view.info.dtype == DType::float16 || view.info.dtype == DType::bfloat16) {
    throw Fault("the array holds half floats. Save it after astype('float32').");
  }
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    numbers[i] = protocol::read_element(view, i, [](auto value) {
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

AttributeFile read_npy_array(Input& input, std::string name, MayMap may_map) {
  if (!is_npy(input)) throw Fault("it is no .npy array. Save it with numpy.save.");
  const NpyHeader header = read_npy_header(input);
  AttributeFile file{
      {std::move(name), dtype_of(header), {header.shape.begin(), header.shape.end()}}};
  std::uint64_t bytes = header.width;
  for (const std::uint64_t length : header.shape) {
    if (length > INT64_MAX || __builtin_mul_overflow(bytes, length, &bytes))
      throw Fault("its .npy header is damaged. Save the array again.");
  }
  if (may_map == MayMap::yes && map_table(input, header, bytes, file)) return file;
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

void append_rows(AttributeFile& table, AttributeFile more) {
  const auto row_of = [](const AttributeInfo& info) {
    return fmt::format("{} [{}]", name_of(info.dtype),
                       fmt::join(info.shape | std::views::drop(1), ", "));
  };
  if (more.info.shape.size() < 2 || more.has_dates)
    throw Fault("only matrices of numbers can come in parts. Join the arrays, and save one.");
  if (table.info.shape.empty()) {
    table.info = more.info;
  } else if (row_of(more.info) == row_of(table.info)) {
    table.info.shape[0] += more.info.shape[0];
  } else {
    throw Fault(fmt::format("its rows are {}, and the earlier parts' are {}. Save all alike.",
                            row_of(more.info), row_of(table.info)));
  }
  if (more.parts.empty()) {
    const auto values = std::make_shared<std::vector<char>>(std::move(more.values));
    more.parts = {{values->data(), more.info.shape[0]}};
    more.owners = {values};
  }
  table.parts.push_back(more.parts.front());
  table.owners.push_back(more.owners.front());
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
