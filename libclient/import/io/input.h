#pragma once

#include <hopd/info.h>

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "shm/descriptor.h"

namespace hopd::import {

// A buffered stream of bytes, read through any number of decoders. Failures throw Fault.
class Input {
 public:
  // Reads into the buffer, and returns the number of bytes read, or 0 at the end.
  using Read = std::function<std::size_t(std::span<char>)>;

  // `depth` counts the layers of archive, compression and text encoding around the bytes.
  Input(Read read, const LoadLimits& limits, int depth = 0)
      : read_(std::move(read)), limits_(limits), depth_(depth) {}

  // Opens a file or a pipe without decompressing it.
  static Input open(const std::string& path, const LoadLimits& limits,
                    std::function<void(double)> progress = {});

  // Returns at least `least` unread bytes, unless the input ends first. Valid until the next call.
  std::string_view peek(std::size_t least) {
    if (end_ - begin_ < least) refill(least);
    return {buffer_.data() + begin_, end_ - begin_};
  }

  std::string_view peek_all() { return peek(SIZE_MAX); }

  void skip(std::size_t bytes) { begin_ += bytes; }

  // Adds a decoder. `make` receives the current input, and returns the function that decodes it.
  void pass_through(const std::function<Read(std::shared_ptr<Input>)>& make);

  // Reads some way further into compressed data, so that any damage nearby throws.
  void check_rest();

  // Returns the fraction of a regular file that has been consumed, or 1 for any other input.
  double share_read() const { return size_ > 0 ? static_cast<double>(bytes_read()) / size_ : 1; }
  std::uint64_t bytes_read() const { return total_ - (end_ - begin_); }

  // A table may be saved as several files. The Input then reads the first, and `parts` lists all.
  struct Part {
    std::string name;
    std::function<Input()> open;
  };
  std::vector<Part> parts;

  const LoadLimits& limits() const { return limits_; }
  int depth() const { return depth_; }
  const std::string& path() const { return path_; }

  // Null unless the input is a regular file with no decoder on top.
  const std::shared_ptr<shm::Descriptor>& file() const { return file_; }

 private:
  void refill(std::size_t least);

  Read read_;
  LoadLimits limits_;
  int depth_;
  std::string path_;
  std::shared_ptr<shm::Descriptor> file_;
  double size_ = 0;  // The size of `file_` in bytes.
  std::vector<char> buffer_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::uint64_t total_ = 0;
  bool ended_ = false;
};

[[noreturn]] void refuse_unreadable();

}  // namespace hopd::import
