// Splits that are given as masks, as in PyG's datasets.
#pragma once

#include "libclient/import/graph/graph_file.h"

namespace hopd::import {

// Whether `name` is like "train_mask" or "train_masks".
bool is_mask_name(std::string_view name);

// "train_mask" gives the split "train". With a column or a row for each of several splits, it gives
// "train_0" and so on. Any other array gives none.
Splits splits_in_mask(const AttributeView& mask, std::uint64_t num_nodes);

}  // namespace hopd::import
