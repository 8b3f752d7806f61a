// Copies rows of a script's own tensors: on several threads, or on their GPU.
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <future>
#include <memory>

#include "kernels/cpu/prefetch.h"
#include "kernels/cpu/thread_pool.h"
#include "kernels/select_rows.h"
#include "libclient/python/src/arrays.h"
#include "libclient/python/src/bindings.h"
#include "libclient/python/src/waiting.h"
#include "libclient/src/transport/fork_snapshot.h"

namespace hopd::python {
namespace {

template <class Byte>
using Table = nb::ndarray<Byte, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

constexpr std::size_t kTileBytes = 256 << 10;
constexpr std::size_t kBackgroundBytes = 2 << 20;  // Less is not worth starting a thread.
constexpr std::size_t kUncachedBytes = 8 << 20;

// The GIL guards the pool. A forked child lacks its parent's threads, so it makes a new pool.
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
void prefer_huge_pages(std::span<std::uint8_t> bytes) {
  constexpr std::size_t kHugePage = 2 << 20;
  const std::size_t before = -reinterpret_cast<std::uintptr_t>(bytes.data()) % kHugePage;
  if (bytes.size() < before + kHugePage) return;
  madvise(&bytes[before], (bytes.size() - before) / kHugePage * kHugePage, MADV_HUGEPAGE);
}

// Fills `out` a tile at a time. A large output is filled in the background, while Python goes on to
// the rest of its batch.
class Filling {
 public:
  using Tile = std::function<void(std::size_t)>;

  Filling(const Table<std::uint8_t>& out, std::size_t threads, std::size_t tiles, Tile fill)
      : done_(std::async(threads > 1 && out.size() >= kBackgroundBytes ? std::launch::async
                                                                       : std::launch::deferred,
                         [pool = pool_of(threads), bytes = std::span(out.data(), out.size()), tiles,
                          fill = std::move(fill)] {
                           prefer_huge_pages(bytes);
                           pool->for_each(tiles, fill);
                         })) {}

  void wait() {
    run_without_gil([&] { done_.get(); });
  }

 private:
  std::shared_future<void> done_;  // Its destructor waits for any background thread.
};

Filling copy(const Table<const std::uint8_t>& table, const Table<std::uint8_t>& out,
             std::size_t threads) {
  if (table.size() != out.size()) throw nb::value_error("out needs as many bytes as the table");
  const auto copy_tile = [from = table.data(), to = out.data(),
                          bytes = out.size()](std::size_t tile) {
    const std::size_t first = tile * kTileBytes;
    std::copy_n(from + first, std::min(kTileBytes, bytes - first), to + first);
  };
  return {out, threads, (out.size() + kTileBytes - 1) / kTileBytes, copy_tile};
}

void check_rows(std::span<const std::int64_t> ids, std::size_t rows) {
  for (const std::int64_t id : ids) {
    if (static_cast<std::uint64_t>(id) < rows) continue;
    throw Error(ErrorCode::node_out_of_range,
                fmt::format("a batch needs row {} of an attribute that has {}. If the graph has "
                            "changed, make a new loader.",
                            id, rows));
  }
}

Filling gather(const Table<const std::uint8_t>& table, const Values<std::int64_t>& ids,
               const Table<std::uint8_t>& out, std::size_t threads) {
  const std::size_t row_bytes = table.shape(1);
  if (out.shape(0) != ids.size() || out.shape(1) != row_bytes) {
    throw nb::value_error("out needs one of the table's rows for each id");
  }
  // A power of two, so that tiles begin at cache lines.
  const std::size_t tile_rows =
      std::bit_floor(kTileBytes / std::clamp(row_bytes, kernels::kCacheLine, kTileBytes));
  const bool is_large = out.size() >= kUncachedBytes;
  const auto gather_tile = [=, all = std::span(ids.data(), ids.size()), rows = table.shape(0),
                            from = reinterpret_cast<const std::byte*>(table.data()),
                            to = reinterpret_cast<std::byte*>(out.data())](std::size_t tile) {
    const std::size_t first = tile * tile_rows;
    const std::span own = all.subspan(first, std::min(tile_rows, all.size() - first));
    check_rows(own, rows);
    kernels::select_rows({from, rows, row_bytes, own.data(), own.size(), to + first * row_bytes},
                         is_large);
  };
  return {out, threads, (ids.size() + tile_rows - 1) / tile_rows, gather_tile};
}

#ifdef HOPD_WITH_CUDA
// Takes the addresses of torch's tensors and stream. Returns false if torch must gather instead.
bool gather_on_gpu(std::uintptr_t table, std::uint64_t table_rows, std::uint32_t row_bytes,
                   std::uintptr_t ids, std::uint32_t count, std::uintptr_t out, int gpu,
                   std::uintptr_t stream) {
  const kernels::RowSelection selection{
      std::bit_cast<const std::byte*>(table),  table_rows, row_bytes,
      std::bit_cast<const std::int64_t*>(ids), count,      std::bit_cast<std::byte*>(out)};
  return without_gil([&] {
    return kernels::launch_select_rows(selection, gpu, std::bit_cast<CUstream_st*>(stream));
  });
}
#else
bool gather_on_gpu(const nb::args& /*selection*/) { return false; }
#endif

}  // namespace

void bind_gathering(nb::module_& module) {
  const auto exact = nb::arg().noconvert();  // A converted array would be a temporary copy.
  nb::class_<Filling>(module, "Filling").def("wait", &Filling::wait);
  module.def("gather", &gather, exact, exact, exact, nb::arg(), nb::keep_alive<0, 1>(),
             nb::keep_alive<0, 2>(), nb::keep_alive<0, 3>());
  module.def("gather_on_gpu", &gather_on_gpu);
  module.def("copy", &copy, exact, exact, nb::arg(), nb::keep_alive<0, 1>(),
             nb::keep_alive<0, 2>());
  module.def(
      "snapshot_at_forks",
      [](const Table<std::uint8_t>& shared) {
        const std::span bytes(shared.data(), shared.size());
        return capsule_for(detail::snapshot_at_forks(std::as_writable_bytes(bytes)));
      },
      exact);
}

}  // namespace hopd::python
