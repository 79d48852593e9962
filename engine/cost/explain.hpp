// What `Engine::explain` does.
#pragma once

#include "engine/context.hpp"
#include "pixlane/explain.hpp"

namespace pixlane::engine {

Explanation explain(Context& context, const Pipeline& pipeline, const ImageSpec& input, const ExplainOptions& options);

}  // namespace pixlane::engine
