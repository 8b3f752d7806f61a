#include "libclient/python/src/waiting.h"

#include <cxxabi.h>
#include <nanobind/nanobind.h>
#include <unistd.h>

#include <chrono>
#include <utility>

namespace hopd::python {
namespace {

using Clock = std::chrono::steady_clock;

// Taking the GIL may cost another thread's time slice, which a short wait should not pay.
constexpr std::chrono::milliseconds kHeedEvery(50);

// Thrown once Python's error is set. It is no std::exception, so the library lets it through.
struct Interrupted {};

struct GilRelease {
  PyThreadState* thread;
  Clock::time_point heeded;
};

thread_local GilRelease* current = nullptr;

// During shutdown, Python ends a daemon thread that asks for the GIL by unwinding its stack, which
// would abort in other libraries' frames. Such a thread waits here for the process to end.
void take_gil(PyThreadState* thread) {
  try {
    PyEval_RestoreThread(thread);
  } catch (const abi::__forced_unwind&) {
    while (true) pause();
  }
}

}  // namespace

void run_without_gil(const std::function<void()>& work) {
  GilRelease absence{PyEval_SaveThread(), Clock::now()};
  GilRelease* const outer =
      std::exchange(current, &absence);  // A signal handler may call in again.
  std::exception_ptr failure;
  bool interrupted = false;
  try {
    work();
  } catch (const Interrupted&) {
    interrupted = true;
  } catch (const std::exception&) {
    failure = std::current_exception();
  }
  current = outer;
  take_gil(absence.thread);
  if (interrupted) throw nanobind::python_error();
  if (failure) std::rethrow_exception(failure);
}

void check_signals() {
  if (current == nullptr || Clock::now() < current->heeded + kHeedEvery) return;
  take_gil(current->thread);
  const bool raised = PyErr_CheckSignals() != 0;
  PyEval_SaveThread();
  current->heeded = Clock::now();
  if (raised) throw Interrupted();  // NOLINT(*-exception-baseclass)
}

}  // namespace hopd::python
