// The start of a .npy file. Failures throw Fault.
#pragma once

#include "libclient/import/io/input.h"

namespace hopd::import {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

struct NpyHeader {
  std::string type;  // The header's own text for the type, for messages.
  char kind = '?';   // NumPy's letter for a plain type, such as 'i' or 'f'.
  std::size_t width = 0;
  bool big_endian = false;
  bool fortran_order = false;
  std::vector<std::uint64_t> shape;
  std::string time_unit;  // The unit of a datetime64 (kind 'M'), such as "ns".
};

inline bool is_npy(Input& input) { return input.peek(kNpyMagic.size()).starts_with(kNpyMagic); }

NpyHeader read_npy_header(Input& input);

// The next bytes of the array, valid until the input is next used.
std::string_view take(Input& input, std::size_t bytes);

std::uint64_t unsigned_from(std::string_view bytes, bool big_endian);

}  // namespace hopd::import
