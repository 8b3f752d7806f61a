// A graph's types, relations and arrays: from the wire, and by name.
#pragma once

#include <hopd/info.h>
#include <wire_generated.h>

namespace hopd::detail {

GraphInfo info_from(const wire::GraphInfoT& given);

// As the wire numbers them. All that follows throws hopd::Error, listing what the graph does have.
std::uint32_t type_number(const GraphInfo& graph, std::string_view type);
std::uint32_t relation_number(const GraphInfo& graph, std::string_view relation);

const AttributeInfo& find_attribute(const GraphInfo& graph, wire::Domain domain,
                                    std::uint32_t owner, const std::string& name);

[[noreturn]] void refuse_name(const GraphInfo& graph, std::string_view what, std::string_view name,
                              std::vector<std::string> known);

}  // namespace hopd::detail
