// Reads many ranges of a file at once, since an SSD is quick only with a deep queue.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>

namespace hopd::daemon {

inline constexpr std::uint32_t kMostExtentBytes = 128 << 10;

// Whole blocks of a file.
struct Extent {
  std::uint64_t offset;
  std::uint32_t bytes;
};

// One thread at a time may use a reader.
class ExtentReader {
 public:
  // Gets an extent's place in the list and its bytes, of which there are fewer if the file ended.
  // Calls come in any order, and from several threads at once. It must not throw.
  using OnRead = std::function<void(std::size_t, std::span<const std::byte>)>;

  virtual ~ExtentReader() = default;

  // Throws std::system_error, once no read is under way any more.
  virtual void read(int file, std::span<const Extent> extents, const OnRead& on_read) = 0;
};

// It uses io_uring, or threads where that is forbidden, as it is in most containers.
std::unique_ptr<ExtentReader> make_extent_reader();

}  // namespace hopd::daemon
