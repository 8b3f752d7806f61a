#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cstdlib>
#include <utility>

namespace hopd::test {

// Checks a RapidCheck property on the same cases every time, unless RC_PARAMS asks for others.
template <class Property>
void check_property(Property&& property) {
  setenv("RC_PARAMS", "seed=1", 0);
  EXPECT_TRUE(rc::check(std::forward<Property>(property)));
}

// A generator of low..high-1 that uses the whole range from the first case on.
template <class T>
rc::Gen<T> between(T low, T high) {
  return rc::gen::resize(rc::kNominalSize, rc::gen::inRange(low, high));
}

}  // namespace hopd::test
