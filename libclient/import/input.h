#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "libclient/import/fault.h"
#include "shm/descriptor.h"

struct z_stream_s;

namespace hopd::import {

// A file's or a pipe's bytes, front to back, unpacked if they are gzip. A damaged or truncated
// gzip throws Fault before its end can be taken for the end of the data.
class Input {
 public:
  Input(const std::string& path, std::function<void(double)> progress);

  // The unread bytes: at least `least` of them, unless the input ends first. Valid until the next
  // call.
  std::string_view peek(std::size_t least) {
    if (end_ - begin_ < least) refill(least);
    return {buffer_.data() + begin_, end_ - begin_};
  }

  void skip(std::size_t bytes) { begin_ += bytes; }

  // Reads on through a gzip, to find any damage nearby.
  void check_rest();

 private:
  void refill(std::size_t least);
  std::size_t read_file(std::span<char> into);
  std::size_t inflate_into(std::span<char> into);

  shm::Descriptor file_;
  std::function<void(double)> progress_;
  std::uint64_t file_size_ = 0;
  std::uint64_t file_read_ = 0;

  std::vector<char> buffer_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;

  std::shared_ptr<z_stream_s> gzip_;
  std::vector<char> packed_;
  bool in_member_ = false;
};

}  // namespace hopd::import
