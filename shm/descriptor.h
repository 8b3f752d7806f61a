#pragma once

#include <cerrno>
#include <string>
#include <utility>

namespace hopd::shm {

// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

// Throws std::system_error for errno. `doing` reads like "opening x".
[[noreturn]] void throw_errno(const std::string& doing);

// Repeats a system call that a signal interrupted.
template <class Call>
auto uninterrupted(Call call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

// Lets any thread wake one that is in poll().
class Wakeup {
 public:
  Wakeup();
  int fd() const { return event_.get(); }
  void signal() const;
  void clear() const;

 private:
  Descriptor event_;
};

}  // namespace hopd::shm
