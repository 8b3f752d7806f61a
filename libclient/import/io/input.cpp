#include "libclient/import/io/input.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <system_error>
#include <utility>

#include "libclient/import/io/fault.h"

namespace hopd::import {
namespace {

constexpr std::size_t kFirstBlock = std::size_t{1} << 16;
constexpr std::size_t kBlock = std::size_t{1} << 20;

// An archive may hold itself.
constexpr int kMostLayers = 8;

}  // namespace

void refuse_unreadable() {
  throw Fault(
      fmt::format("{}. Name a file that you can read.", std::generic_category().message(errno)));
}

Input Input::open(const std::string& path, const LoadLimits& limits,
                  std::function<void(double)> progress) {
  const auto file = std::make_shared<shm::Descriptor>(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (!*file || fstat(file->get(), &status) != 0) refuse_unreadable();
  const double size = S_ISREG(status.st_mode) ? static_cast<double>(status.st_size) : 0;
  Input input(
      [file, size, done = 0.0, progress = std::move(progress)](std::span<char> into) mutable {
        const ssize_t got =
            shm::uninterrupted([&] { return ::read(file->get(), into.data(), into.size()); });
        if (got < 0) refuse_unreadable();
        done += static_cast<double>(got);
        if (progress) progress(size > 0 ? std::min(done / size, 1.0) : 0);
        return static_cast<std::size_t>(got);
      },
      limits);
  input.path_ = path;
  input.size_ = size;
  if (S_ISREG(status.st_mode)) input.file_ = file;
  return input;
}

void Input::refill(std::size_t least) {
  if (ended_) return;
  if (depth_ > kMostLayers) throw Fault("it is packed too many times over. Unpack it.");
  std::copy(buffer_.data() + begin_, buffer_.data() + end_, buffer_.data());
  end_ -= std::exchange(begin_, 0);
  while (end_ < least && !ended_) {
    // The buffer grows only as bytes arrive, since `least` may come from a corrupt header.
    buffer_.resize(std::max(buffer_.size(), end_ + (total_ == 0 ? kFirstBlock : kBlock)));
    ended_ = true;  // A decoder that has failed is not asked again.
    const std::size_t added = read_(std::span(buffer_).subspan(end_));
    end_ += added;
    total_ += added;
    if (depth_ > 0 && total_ > limits_.unpacked_bytes) {
      throw Fault(
          fmt::format("it unpacks to more than {}. Unpack it yourself, or raise "
                      "limits.unpacked_bytes in the daemon's configuration.",
                      protocol::byte_size(limits_.unpacked_bytes)));
    }
    ended_ = added == 0;
  }
}

void Input::pass_through(const std::function<Read(std::shared_ptr<Input>)>& make) {
  const auto inner = std::make_shared<Input>(std::move(*this));
  *this = Input({}, inner->limits_, inner->depth_ + 1);
  path_ = inner->path_;
  ended_ = true;
  read_ = make(inner);
  ended_ = false;
}

void Input::check_rest() {
  // Bounded, so that a bad line at the top of a huge file is still reported quickly.
  constexpr int kMostBlocks = 256;
  for (int block = 0;
       block < kMostBlocks && depth_ > 0 && total_ < limits_.unpacked_bytes / 2 && !peek(1).empty();
       ++block)
    skip(end_ - begin_);
}

}  // namespace hopd::import
