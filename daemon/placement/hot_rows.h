// A GPU's cache: copies of the most used rows of the node attributes that it does not have whole.
#pragma once

#include <stop_token>

#include "daemon/placement/base_graph.h"

namespace hopd::daemon {

// Fills the placement's room with hot rows, and with counters of each row's reads. It copies no
// more once `stop` is requested.
void copy_hot_rows(const BaseGraph& graph, Device& device, Placement& placement,
                   const std::stop_token& stop);

// Adds what the placement's counters have seen to the graph's heat, and zeroes them.
void collect_reads(const BaseGraph& graph, Device& device, const Placement& placement);

// What share of the recent reads other hot rows would serve, beyond what the present ones do.
double gain_from_other_rows(const BaseGraph& graph, const Placement& placement);

}  // namespace hopd::daemon
