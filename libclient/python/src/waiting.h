// Work without the GIL, which Ctrl-C can end.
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

// For such work to call often. Now and then it runs Python's signal handlers; what one raises ends
// the work, and comes out of `run_without_gil`.
void heed_signals();

}  // namespace hopd::python
