#include "libclient/import/arrays/npy_header.h"

#include <algorithm>
#include <charconv>

#include "libclient/import/io/fault.h"
#include "libclient/import/text/fields.h"
#include "libclient/protocol/text.h"

namespace hopd::import {
namespace {

constexpr std::size_t kMaxHeaderBytes = 65'536;

[[noreturn]] void refuse_header() {
  throw Fault("its .npy header is damaged. Save the array again.");
}

// The header is a Python dict literal: {'descr': '<i8', 'fortran_order': False, 'shape': (2, 5), }
std::string_view value_of(std::string_view dict, std::string_view key) {
  const std::size_t colon = dict.find(':', std::min(dict.find(key), dict.size()));
  if (colon == std::string_view::npos) refuse_header();
  const std::string_view rest = trimmed(dict.substr(colon + 1));
  return rest.substr(0, rest.starts_with('(') ? rest.find(')') : rest.find_first_of(",}"));
}

std::vector<std::uint64_t> shape_from(std::string_view tuple) {
  if (!tuple.starts_with('(')) refuse_header();
  std::vector<std::uint64_t> shape;
  FieldSplitter splitter;
  for (const std::string_view field : splitter.split(tuple.substr(1), ',')) {
    if (field.empty()) continue;
    const auto read =
        std::from_chars(field.data(), field.data() + field.size(), shape.emplace_back());
    if (read.ec != std::errc()) refuse_header();
  }
  return shape;
}

}  // namespace

std::string_view take(Input& input, std::size_t bytes) {
  const std::string_view rest = input.peek(bytes);
  if (rest.size() < bytes) throw Fault("the array is truncated. Copy or save the file again.");
  input.skip(bytes);
  return rest.substr(0, bytes);
}

std::uint64_t unsigned_from(std::string_view bytes, bool big_endian) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    value = (value << 8) | static_cast<unsigned char>(bytes[big_endian ? i : bytes.size() - 1 - i]);
  }
  return value;
}

NpyHeader read_npy_header(Input& input) {
  const char version = take(input, 8)[6];
  if (version < 1 || version > 3) refuse_header();
  const std::uint64_t size = unsigned_from(take(input, version == 1 ? 2 : 4), false);
  if (size > kMaxHeaderBytes) refuse_header();
  const std::string_view dict = take(input, size);

  const std::string_view type = value_of(dict, "descr");  // The quotes are included.
  const bool is_date = type.size() > 7 && type.substr(2, 3) == "M8[";
  const bool plain = is_date || (type.size() == 5 && type[2] != 'M' &&
                                 std::string_view("1248").find(type[3]) != std::string_view::npos);
  return {.type = protocol::printable(type.substr(0, 40)),
          .kind = plain ? type[2] : '?',
          .width = plain ? static_cast<std::size_t>(type[3] - '0') : 0,
          .big_endian = plain && type[1] == '>',
          .fortran_order = value_of(dict, "fortran_order").starts_with("True"),
          .shape = shape_from(value_of(dict, "shape")),
          .time_unit = std::string(is_date ? type.substr(5, type.size() - 7) : "")};
}

}  // namespace hopd::import
