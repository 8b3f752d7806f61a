// Decodes a graph's description from the wire, and looks up its types, relations and attributes.
#pragma once

#include <hopd/info.h>
#include <wire_generated.h>

namespace hopd::detail {

GraphInfo info_from(const wire::GraphInfoT& given);

// For an unknown name, these throw a hopd::Error that lists the names that the graph has.
std::uint32_t type_number(const GraphInfo& graph, std::string_view type);
std::uint32_t relation_number(const GraphInfo& graph, std::string_view relation);

const AttributeInfo& find_attribute(const GraphInfo& graph, wire::Domain domain,
                                    std::uint32_t owner, const std::string& name);

[[noreturn]] void refuse_name(const GraphInfo& graph, std::string_view what, std::string_view name,
                              std::vector<std::string> known);

}  // namespace hopd::detail
