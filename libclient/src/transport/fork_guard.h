// What a forked child must do about its parent's connections.
#pragma once

#include <cstdint>
#include <functional>

namespace hopd::detail {

// Runs `action` in the child of each fork, before fork returns there, while this object lives.
// `prepare` runs in the parent just before.
class ForkHandler {
 public:
  explicit ForkHandler(std::function<void()> action, std::function<void()> prepare = {});
  ForkHandler(const ForkHandler&) = delete;
  ForkHandler& operator=(const ForkHandler&) = delete;
  ~ForkHandler();
};

// A child that kept its parent's socket open would hide the parent's death from the daemon.
void close_in_children(int fd);
void keep_in_children(int fd);

// Differs between a process and its forked children.
std::uint64_t process_generation();

}  // namespace hopd::detail
