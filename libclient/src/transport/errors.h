#pragma once

#include <hopd/error.h>

#include <exception>

namespace hopd::detail {

// Converts the exception that is being handled to a hopd::Error.
Error current_error();

// Runs `work`, and turns whatever it throws into a hopd::Error.
template <class Work>
auto reporting_errors(Work work) {
  try {
    return work();
  } catch (const std::exception&) {
    throw current_error();
  }
}

}  // namespace hopd::detail
