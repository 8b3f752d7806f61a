#pragma once

#include "kernels/cpu/prefetch.h"
#include "kernels/rules/attribute.h"

namespace hopd::kernels {

// Writes the stored rows row_at(0) to row_at(count - 1) in the type that was given.
template <class RowAt>
void gather_attribute(const AttributeView& attribute, std::size_t count, std::byte* to,
                      RowAt row_at) {
  if (!attribute.is_narrow()) return gather_rows(count, attribute.row_bytes, to, row_at);
  const std::size_t columns = attribute.columns;
  const auto prefetch = [&](std::size_t i) { prefetch_row(row_at(i), attribute.stored_bytes); };
  with_narrow_types(attribute.stored, attribute.given,
                    [&]<class Stored, class Given>(Stored, Given) {
                      for_each_prefetched(count, kRowsAhead, prefetch, [&](std::size_t i) {
                        const StoredRow<Stored> row(row_at(i));
                        Given* const wide = reinterpret_cast<Given*>(to) + i * columns;
                        for (std::size_t column = 0; column < columns; ++column)
                          wide[column] = Given::from(row[column]);
                      });
                    });
}

}  // namespace hopd::kernels
