// Between the arrays that the wire lists for a graph, and its attributes and splits.
#pragma once

#include <hopd/info.h>

#include "libclient/protocol/message.h"

namespace hopd::detail {

void list_arrays(const wire::GraphInfoT& given, GraphInfo& info);

// Throws hopd::Error, listing what the graph does have.
const AttributeInfo& find_attribute(const GraphInfo& graph, wire::Domain domain,
                                    const std::string& name);

}  // namespace hopd::detail
