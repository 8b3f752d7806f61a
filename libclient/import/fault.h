#pragma once

#include <stdexcept>
#include <string>

namespace hopd::import {

// What is wrong with a file, and the remedy. Whoever knows the place adds it on the way up.
struct Fault : std::runtime_error {
  using std::runtime_error::runtime_error;

  std::string where;  // Such as "line 7".
};

}  // namespace hopd::import
