#include "daemon/disk/extent_reader.h"

#include <liburing.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <mutex>
#include <system_error>
#include <vector>

#include "daemon/disk/checksums.h"
#include "kernels/cpu/thread_pool.h"
#include "shm/descriptor.h"

namespace hopd::daemon {
namespace {

constexpr std::uint32_t kReadsInFlight = 64;
constexpr std::size_t kReadingThreads = 32;

struct alignas(kBlockBytes) ExtentBuffer {
  std::array<std::byte, kMostExtentBytes> bytes;
};

// A read may stop early at a block's end. One that stops elsewhere has met the file's end.
bool is_complete(Extent extent, std::uint32_t done, std::int64_t just_read) {
  return just_read == 0 || done == extent.bytes || done % kBlockBytes != 0;
}

class ThreadReader final : public ExtentReader {
 public:
  void read(int file, std::span<const Extent> extents, const OnRead& on_read) override {
    std::atomic<std::size_t> next = 0;
    pool_.for_each(std::min(extents.size(), kReadingThreads), [&](std::size_t thread) {
      std::byte* const buffer = buffers_[thread].bytes.data();
      for (std::size_t i = next++; i < extents.size(); i = next++)
        on_read(i, {buffer, read_one(file, extents[i], buffer)});
    });
  }

 private:
  static std::uint32_t read_one(int file, Extent extent, std::byte* buffer) {
    for (std::uint32_t done = 0;;) {
      const ssize_t got = shm::uninterrupted([&] {
        return pread(file, buffer + done, extent.bytes - done,
                     static_cast<off_t>(extent.offset + done));
      });
      if (got < 0) throw std::system_error(errno, std::generic_category());
      done += static_cast<std::uint32_t>(got);
      if (is_complete(extent, done, got)) return done;
    }
  }

  kernels::ThreadPool pool_{kReadingThreads};
  std::vector<ExtentBuffer> buffers_{kReadingThreads};
};

class UringReader final : public ExtentReader {
 public:
  UringReader() {
    if (const int status = io_uring_queue_init(kReadsInFlight, &ring_, 0); status < 0)
      throw std::system_error(-status, std::generic_category());
  }
  UringReader(const UringReader&) = delete;
  UringReader& operator=(const UringReader&) = delete;
  ~UringReader() override { io_uring_queue_exit(&ring_); }

  void read(int file, std::span<const Extent> extents, const OnRead& on_read) override {
    std::size_t next = 0;
    for (; next < std::min<std::size_t>(extents.size(), kReadsInFlight); ++next) {
      reads_.at(next) = {next};
      queue(file, extents[next], next);
    }
    int failure = 0;
    for (std::size_t in_flight = next; in_flight > 0;) {
      const auto [slot, got] = await_one();
      Read& read = reads_.at(slot);
      read.done += static_cast<std::uint32_t>(std::max(got, 0));
      if (got < 0 && got != -EINTR && got != -EAGAIN) failure = -got;
      if (got >= 0 && is_complete(extents[read.extent], read.done, got)) {
        on_read(read.extent, std::span(buffers_[slot].bytes).first(read.done));
        read = {next++};
      }
      if (failure == 0 && read.extent < extents.size()) {
        queue(file, extents[read.extent], slot);
      } else {
        --in_flight;
      }
    }
    if (failure != 0) throw std::system_error(failure, std::generic_category());
  }

 private:
  struct Read {
    std::size_t extent = 0;
    std::uint32_t done = 0;
    iovec rest{};
  };

  void queue(int file, Extent extent, std::size_t slot) {
    Read& read = reads_.at(slot);
    read.rest = {buffers_[slot].bytes.data() + read.done, extent.bytes - read.done};
    io_uring_sqe* const entry = io_uring_get_sqe(&ring_);
    // Unlike a plain read, readv is in every kernel that has io_uring.
    io_uring_prep_readv(entry, file, &read.rest, 1, extent.offset + read.done);
    entry->user_data = slot;
  }

  // Returns a slot, and what its read returned. Reads are submitted a few at a time, which spares
  // system calls and still keeps the disk's queue deep.
  std::pair<std::size_t, int> await_one() {
    constexpr unsigned kSubmittedTogether = kReadsInFlight / 8;
    if (io_uring_sq_ready(&ring_) >= kSubmittedTogether) io_uring_submit(&ring_);
    io_uring_cqe* completion = nullptr;
    while (io_uring_peek_cqe(&ring_, &completion) != 0) {
      const int status = io_uring_submit_and_wait(&ring_, 1);
      // The kernel may still write to the buffers, so there is no way to go on without the ring.
      if (status < 0 && status != -EINTR && status != -EAGAIN && status != -EBUSY)
        throw std::runtime_error("io_uring failed: " + std::generic_category().message(-status));
    }
    const std::pair<std::size_t, int> result{completion->user_data, completion->res};
    io_uring_cqe_seen(&ring_, completion);
    return result;
  }

  std::vector<ExtentBuffer> buffers_{kReadsInFlight};
  std::array<Read, kReadsInFlight> reads_{};
  io_uring ring_{};
};

}  // namespace

std::unique_ptr<ExtentReader> make_extent_reader() try {
  return std::make_unique<UringReader>();
} catch (const std::system_error& error) {
  static std::once_flag said;
  std::call_once(said, [&] {
    spdlog::info("reading from disk with threads, since io_uring is refused: {}", error.what());
  });
  return std::make_unique<ThreadReader>();
}

}  // namespace hopd::daemon
