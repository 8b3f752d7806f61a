#include "libclient/import/input.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <system_error>
#include <utility>

namespace hopd::import {
namespace {

constexpr std::size_t kBlock = std::size_t{1} << 20;

[[noreturn]] void refuse_unreadable() {
  throw Fault(
      fmt::format("{}. Name a file that you can read.", std::generic_category().message(errno)));
}

std::shared_ptr<z_stream> new_inflater() {
  std::shared_ptr<z_stream> stream(new z_stream{}, [](z_stream* done) {
    inflateEnd(done);
    delete done;
  });
  constexpr int kGzipOnly = MAX_WBITS + 16;
  if (inflateInit2(stream.get(), kGzipOnly) != Z_OK) throw std::bad_alloc();
  return stream;
}

}  // namespace

Input::Input(const std::string& path, std::function<void(double)> progress)
    : file_(open(path.c_str(), O_RDONLY | O_CLOEXEC)), progress_(std::move(progress)) {
  struct stat status{};
  if (!file_ || fstat(file_.get(), &status) != 0) refuse_unreadable();
  if (S_ISREG(status.st_mode)) file_size_ = status.st_size;
  if (!peek(2).starts_with("\x1f\x8b")) return;

  gzip_ = new_inflater();
  packed_ = std::exchange(buffer_, {});
  gzip_->next_in = reinterpret_cast<Bytef*>(packed_.data());
  gzip_->avail_in = static_cast<uInt>(std::exchange(end_, 0));
}

void Input::refill(std::size_t least) {
  std::copy(buffer_.data() + begin_, buffer_.data() + end_, buffer_.data());
  end_ -= std::exchange(begin_, 0);
  buffer_.resize(std::max(buffer_.size(), least + kBlock));
  while (end_ < least) {
    const std::span room = std::span(buffer_).subspan(end_);
    const std::size_t added = gzip_ ? inflate_into(room) : read_file(room);
    if (added == 0) return;
    end_ += added;
  }
}

void Input::check_rest() {
  // Bounded, so that a bad line at the top of a huge file is still reported quickly.
  constexpr int kMostBlocks = 256;
  for (int block = 0; block < kMostBlocks && gzip_ && !peek(1).empty(); ++block) {
    skip(end_ - begin_);
  }
}

std::size_t Input::read_file(std::span<char> into) {
  const ssize_t size =
      shm::uninterrupted([&] { return ::read(file_.get(), into.data(), into.size()); });
  if (size < 0) refuse_unreadable();
  file_read_ += size;
  if (progress_) {
    progress_(file_size_ == 0 ? 0
                              : static_cast<double>(file_read_) / static_cast<double>(file_size_));
  }
  return size;
}

// gzread would take junk between two members for the end of the file.
std::size_t Input::inflate_into(std::span<char> into) {
  z_stream& stream = *gzip_;
  stream.next_out = reinterpret_cast<Bytef*>(into.data());
  stream.avail_out = static_cast<uInt>(into.size());
  while (stream.avail_out == into.size()) {
    if (stream.avail_in == 0) {
      stream.next_in = reinterpret_cast<Bytef*>(packed_.data());
      stream.avail_in = static_cast<uInt>(read_file(packed_));
    }
    if (stream.avail_in == 0 && !in_member_) return 0;
    if (!in_member_ && *stream.next_in == 0) {  // Padding, as tape archivers add.
      ++stream.next_in;
      --stream.avail_in;
      continue;
    }
    const int status = inflate(&stream, Z_NO_FLUSH);
    if (status == Z_BUF_ERROR) {
      throw Fault("the gzip data is truncated. Download or copy the file again.");
    }
    if (status != Z_OK && status != Z_STREAM_END) {
      throw Fault(fmt::format("the gzip data is corrupt ({}). Download or copy the file again.",
                              stream.msg != nullptr ? stream.msg : zError(status)));
    }
    in_member_ = status != Z_STREAM_END;
    if (!in_member_) inflateReset(&stream);
  }
  return into.size() - stream.avail_out;
}

}  // namespace hopd::import
