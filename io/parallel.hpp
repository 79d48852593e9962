// Decoding and encoding one page on several threads.
#pragma once

#include <cstddef>
#include <functional>

namespace pixlane::codecs {

/// What the option `threads` comes to.
int thread_count(int asked);

/// Calls `body(task, slot)` for each task, in the caller's `StopScope`. A slot is below `thread_count(threads)`, and
/// has one task at a time. If tasks throw, the caller gets the error of the first of them.
void in_parallel(int threads, std::size_t tasks, const std::function<void(std::size_t task, int slot)>& body);

}  // namespace pixlane::codecs
