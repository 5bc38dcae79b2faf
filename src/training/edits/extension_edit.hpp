#pragma once

#include "project/subject.hpp"
#include "training/edits/edit.hpp"

namespace deepassay {

/// The description includes the digest of the function's source.
Json describe_edit(const CallExtension& edit, const Subject& subject);

/// Returns a copy of the rows as the user's function leaves them. Throws ExtensionError.
DataView apply_edit(const CallExtension& edit, const Subject& subject, const DataView& data,
                    Stream stream);

}  // namespace deepassay
