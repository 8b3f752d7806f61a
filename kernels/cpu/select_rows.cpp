#include "kernels/select_rows.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <array>
#include <cstdint>
#include <utility>

#include "kernels/cpu/prefetch.h"

namespace hopd::kernels {
namespace {

#ifdef __x86_64__
// Collects bytes in a buffer that stays in L1, and writes whole lines with non-temporal stores.
class LineWriter {
 public:
  explicit LineWriter(std::byte* to) : to_(to) {}

  static bool can_write_to(const std::byte* to) {
    return reinterpret_cast<std::uintptr_t>(to) % kCacheLine == 0 && __builtin_cpu_supports("avx");
  }

  void append(const std::byte* from, std::size_t bytes) {
    while (bytes > 0) {
      const std::size_t taken = std::min(bytes, buffer_.size() - filled_);
      std::memcpy(buffer_.data() + filled_, from, taken);
      from += taken;
      bytes -= taken;
      filled_ += taken;
      if (filled_ == buffer_.size()) send();
    }
  }

  void finish() {
    std::memcpy(to_, buffer_.data(), filled_);
    _mm_sfence();
  }

 private:
  [[gnu::target("avx"), gnu::noinline]] void send() {
    for (std::size_t at = 0; at < buffer_.size(); at += sizeof(__m256i)) {
      _mm256_stream_si256(reinterpret_cast<__m256i*>(to_ + at),
                          _mm256_load_si256(reinterpret_cast<const __m256i*>(&buffer_[at])));
    }
    to_ += std::exchange(filled_, 0);
  }

  alignas(kCacheLine) std::array<std::byte, 16 * kCacheLine> buffer_{};
  std::size_t filled_ = 0;
  std::byte* to_;
};
#endif

}  // namespace

void select_rows(const RowSelection& selection, [[maybe_unused]] bool past_caches) {
  const std::size_t count = selection.count;
  const std::size_t row_bytes = selection.row_bytes;
  const auto row_at = [table = selection.table, ids = selection.ids, row_bytes](std::size_t i) {
    return table + ids[i] * row_bytes;
  };
  std::byte* const to = selection.out;
#ifdef __x86_64__
  // An ordinary write would first fetch the line that it replaces.
  if (past_caches && row_bytes >= kCacheLine && LineWriter::can_write_to(to)) {
    LineWriter writer(to);
    for_each_prefetched(
        count, kRowsAhead, [&](std::size_t i) { prefetch_row(row_at(i), row_bytes); },
        [&](std::size_t i) { writer.append(row_at(i), row_bytes); });
    writer.finish();
    return;
  }
#endif
  gather_rows(count, row_bytes, to, row_at);
}

}  // namespace hopd::kernels
