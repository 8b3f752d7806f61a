#pragma once

#include <functional>
#include <semaphore>
#include <thread>
#include <utility>

namespace hopd::test {

// Code that may block, but runs only inside `resume`, so that a schedule decides what comes when.
class Fiber {
 public:
  explicit Fiber(std::function<void()> body)
      : thread_([this, body = std::move(body)] {
          go_.acquire();
          current = this;
          body();
          is_over_ = true;
          paused_.release();
        }) {}

  bool is_over() const { return is_over_; }
  bool may_resume() const { return !is_over_ && may_resume_(); }

  void resume() {
    go_.release();
    paused_.acquire();
  }

  // Call it on a fiber.
  static void pause_until(std::function<bool()> holds) {
    current->may_resume_ = std::move(holds);
    current->paused_.release();
    current->go_.acquire();
  }

 private:
  static inline thread_local Fiber* current = nullptr;

  std::function<bool()> may_resume_ = [] { return true; };
  bool is_over_ = false;
  std::binary_semaphore go_{0};
  std::binary_semaphore paused_{0};
  std::jthread thread_;
};

}  // namespace hopd::test
