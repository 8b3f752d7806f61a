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

// Bytes, front to back, through any number of decoders. Failures throw Fault.
class Input {
 public:
  // Fills the start of its argument, and returns how much. 0 is the end.
  using Read = std::function<std::size_t(std::span<char>)>;

  // `depth` counts the archives and compressions that it lies within.
  Input(Read read, const LoadLimits& limits, int depth = 0)
      : read_(std::move(read)), limits_(limits), depth_(depth) {}

  // A file or a pipe, as it is.
  static Input open(const std::string& path, const LoadLimits& limits,
                    std::function<void(double)> progress = {});

  // The unread bytes: at least `least` of them, unless the input ends first. Valid until the next
  // call.
  std::string_view peek(std::size_t least) {
    if (end_ - begin_ < least) refill(least);
    return {buffer_.data() + begin_, end_ - begin_};
  }

  void skip(std::size_t bytes) { begin_ += bytes; }

  // From now on it gives what make(the input so far) reads.
  void pass_through(const std::function<Read(std::shared_ptr<Input>)>& make);

  // Reads on through what is packed, to find any damage nearby.
  void check_rest();

  // How much of a regular file has been skipped. For other input, 1.
  double share_read() const {
    return size_ > 0 ? static_cast<double>(total_ - (end_ - begin_)) / size_ : 1;
  }

  // A table may be saved as several files. An input then gives the first, and lists them all.
  struct Part {
    std::string name;
    std::function<Input()> open;
  };
  std::vector<Part> parts;

  const LoadLimits& limits() const { return limits_; }
  int depth() const { return depth_; }
  const std::string& path() const { return path_; }

  // Null unless it is a regular file's own bytes.
  const std::shared_ptr<shm::Descriptor>& file() const { return file_; }

 private:
  void refill(std::size_t least);

  Read read_;
  LoadLimits limits_;
  int depth_;
  std::string path_;
  std::shared_ptr<shm::Descriptor> file_;
  double size_ = 0;  // Of that file.
  std::vector<char> buffer_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::uint64_t total_ = 0;
  bool ended_ = false;
};

[[noreturn]] void refuse_unreadable();
[[noreturn]] void refuse_pickle();

}  // namespace hopd::import
