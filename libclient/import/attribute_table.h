#pragma once

#include "libclient/import/attribute_file.h"
#include "libclient/import/input.h"

namespace hopd::import {

// Without its name. Throws Fault.
AttributeFile read_attribute_table(Input& input, AttributeKind kind, const EdgeFile& graph);

}  // namespace hopd::import
