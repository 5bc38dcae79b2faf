#pragma once

#include "project/project.hpp"
#include "support/files.hpp"

namespace deepassay {

/// Reads a project file and its data. Throws InputError.
Project load_project(const Path& path, Purpose purpose = Purpose::training);

/// Writes train.npz (200 rows) and test.npz (100 rows). `x` has four noisy columns that tell the
/// classes `y` apart, half of them class 1, 30% class 0 and 20% class 2. `t` is a regression
/// target, `flag` says whether the class is 1, and `image` is `x` with the shape 2 x 2.
void write_blobs(const Scratch& folder);

/// A quick classifier on the blobs, with `changes` merged in: a null removes a key.
Json blob_project(const Json& changes = Json::object());

/// The changes that make it a regression.
Json regression_changes();

/// Writes the blobs and deepassay.yaml, and loads them.
Project load_blobs(const Scratch& folder, const Json& changes = Json::object());

}  // namespace deepassay
