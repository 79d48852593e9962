// How a kernel tells the host of a negative label: in one word of pinned memory, with the reader above the label.
#pragma once

#include <utility>

#include "api/program/negative_labels.hpp"
#include "backends/cuda/streams/growing_memory.hpp"

namespace pixlane::gpu {

class LabelFault {
 public:
  /// Before launching a program that checks labels.
  void watch(int device) {
    if (std::exchange(is_watched_, true)) return;
    word_ = reinterpret_cast<ops::u64*>(memory_.reserve(sizeof *word_, device));
    *word_ = 0;
  }
  [[nodiscard]] bool is_watched() const { return is_watched_; }
  /// For kernels. It is null before the first `watch`.
  [[nodiscard]] ops::u64* word() const { return word_; }

  /// Once they have ended.
  void report() {
    if (!std::exchange(is_watched_, false) || *word_ == 0) return;
    core::refuse_negative_label(static_cast<ops::LabelCheck::Reader>(*word_ >> 32), static_cast<int>(*word_));
  }
  void forget() { is_watched_ = false; }

 private:
  PinnedBuffer memory_;
  ops::u64* word_ = nullptr;
  bool is_watched_ = false;
};

}  // namespace pixlane::gpu
