// Runs work without the GIL, in a way that Ctrl-C can interrupt.
#pragma once

#include <functional>
#include <optional>

namespace hopd::python {

// Other Python threads run meanwhile. `work` may touch no Python object.
void run_without_gil(const std::function<void()>& work);

template <class Work>
auto without_gil(Work work) {
  std::optional<decltype(work())> result;
  run_without_gil([&] { result.emplace(work()); });
  return std::move(*result);  // NOLINT(bugprone-unchecked-optional-access): else it has thrown.
}

// Work under `run_without_gil` should call this often. It runs Python's signal handlers now and
// then; an exception from one ends the work, and is raised by `run_without_gil`.
void check_signals();

}  // namespace hopd::python
