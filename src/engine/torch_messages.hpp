#pragma once

#include <exception>
#include <optional>
#include <string>

// These functions turn LibTorch's errors and warnings into messages for users.
namespace deepassay::engine {

/// Returns a message if the GPU or its libraries failed. Such a failure depends on what else runs
/// there and may break all later work, so it must not be taken for the outcome of one model.
std::optional<std::string> gpu_failure(const std::exception& error);

/// On a GPU LibTorch repeats a warning in every step. From now on this thread prints only those
/// that are new to the process.
void warn_once_each();

}  // namespace deepassay::engine
