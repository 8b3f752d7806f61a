// Converts rows of floats to the narrower form in which the daemon keeps them.
#pragma once

#include <span>
#include <vector>

#include "libclient/protocol/message.h"

namespace hopd::detail {

class RowNarrower {
 public:
  // `spec.stored_as` names the form. Throws hopd::Error if the attribute cannot take it.
  explicit RowNarrower(const wire::ArraySpecT& spec);

  std::size_t given_row_bytes() const { return given_row_bytes_; }
  std::size_t stored_row_bytes() const { return stored_row_bytes_; }

  // Takes the attribute's next rows. The result lasts until the next call. Throws hopd::Error for a
  // value that the form cannot hold.
  std::span<const std::uint8_t> narrow(std::span<const std::uint8_t> rows);

  // The most by which a value has changed so far.
  double largest_error() const { return largest_error_; }

 private:
  template <class Given>
  void read_row(const std::uint8_t* row);
  template <class Stored, class Given>
  void narrow_row(std::byte* to);
  void scale_row(std::byte* to) const;
  [[noreturn]] void refuse(double value) const;

  const wire::ArraySpecT& spec_;
  std::size_t given_row_bytes_;
  std::size_t stored_row_bytes_;
  std::uint64_t row_ = 0;
  std::vector<float> values_;
  std::vector<std::uint8_t> narrowed_;
  float largest_error_ = 0;
};

}  // namespace hopd::detail
