// Copying a graph, with some of its calls replaced.
#pragma once

#include <unordered_map>

#include "api/language/call.hpp"

namespace pixlane::core {

/// What has been made of each call, so that one with several readers is copied once.
using Copies = std::unordered_map<const Call*, CallPointer>;

/// A copy of a stage's call that reads `replace(image)` in place of its source, and then of each image argument.
/// It has yet to pass `finish_call`.
template <class Replace>
Call with_images_replaced(const Call& call, const Replace& replace) {
  Call copy = call;
  copy.source = replace(call.source);
  for (Value& argument : copy.arguments) {
    if (argument.image()) argument = Pipeline(replace(argument.image()));
  }
  return copy;
}

}  // namespace pixlane::core
