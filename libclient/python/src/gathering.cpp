// Copies rows of a script's own tensors, on several threads.
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <memory>

#include "kernels/cpu/gather.h"
#include "kernels/cpu/thread_pool.h"
#include "libclient/python/src/arrays.h"
#include "libclient/python/src/bindings.h"
#include "libclient/python/src/waiting.h"

namespace hopd::python {
namespace {

template <class Byte>
using Table = nb::ndarray<Byte, nb::ndim<2>, nb::c_contig, nb::device::cpu>;
using RowIds = nb::ndarray<const std::int64_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

constexpr std::size_t kTileBytes = 256 << 10;

// The GIL guards it. A forked child has none of its parent's threads, so it leaves their pool
// alone.
std::shared_ptr<kernels::ThreadPool> pool_of(std::size_t threads) {
  struct Current {
    pid_t process = getpid();
    std::size_t threads = 0;
    std::shared_ptr<kernels::ThreadPool> pool;
  };
  static auto* current = new Current;
  if (current->process != getpid()) current = new Current;
  if (current->threads != threads) {
    current->pool = std::make_shared<kernels::ThreadPool>(threads);
    current->threads = threads;
  }
  return current->pool;
}

// A large result is fresh memory, where small pages take longer to fault in than to fill.
void prefer_huge_pages(std::uint8_t* start, std::size_t bytes) {
  constexpr std::size_t kHugePage = 2 << 20;
  const std::size_t before = -reinterpret_cast<std::uintptr_t>(start) % kHugePage;
  if (bytes < before + kHugePage) return;
  madvise(start + before, (bytes - before) / kHugePage * kHugePage, MADV_HUGEPAGE);
}

void gather(const Table<const std::uint8_t>& table, const RowIds& ids,
            const Table<std::uint8_t>& out, std::size_t threads) {
  const std::size_t row_bytes = table.shape(1);
  if (out.shape(0) != ids.size() || out.shape(1) != row_bytes) {
    throw nb::value_error("out needs one of the table's rows for each id");
  }
  const std::size_t tile_rows = kTileBytes / std::clamp<std::size_t>(row_bytes, 16, kTileBytes);
  const auto copy_tile = [&](std::size_t tile) {
    const std::size_t first = tile * tile_rows;
    const std::span own(ids.data() + first, std::min(tile_rows, ids.size() - first));
    for (const std::int64_t id : own) {
      if (static_cast<std::uint64_t>(id) < table.shape(0)) continue;
      throw Error(ErrorCode::node_out_of_range,
                  fmt::format("a batch needs row {} of an attribute that has {}. If the graph has "
                              "changed, make a new loader.",
                              id, table.shape(0)));
    }
    const auto* const rows = reinterpret_cast<const std::byte*>(table.data());
    kernels::gather_rows(own.size(), row_bytes,
                         reinterpret_cast<std::byte*>(out.data()) + first * row_bytes,
                         [=](std::size_t i) { return rows + own[i] * row_bytes; });
  };
  const auto pool = pool_of(threads);
  run_without_gil([&] {
    prefer_huge_pages(out.data(), out.size());
    pool->for_each((ids.size() + tile_rows - 1) / tile_rows, copy_tile);
  });
}

}  // namespace

void bind_gathering(nb::module_& module) {
  module.def("gather", &gather, nb::arg().noconvert(), nb::arg(), nb::arg().noconvert(), nb::arg());
}

}  // namespace hopd::python
