#pragma once

#include <span>

#include "formats/table.hpp"

namespace deepassay {

/// A column that is to be a category.
struct CategoryColumn {
  Column* column = nullptr;
  /// The user has listed it, so its values need not be words, and may be many.
  bool is_declared = false;
  bool keeps_order_of_appearance = false;
};

/// Fills in the levels of all the columns, in one pass over the table. Throws InputError for a
/// column that is no category after all, such as one of free text.
void find_levels(const Csv& csv, std::span<const CategoryColumn> categories, Missing missing,
                 Names& warnings);

}  // namespace deepassay
