// The frames of one priority, in the order of their submission. The queue's lock guards it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <limits>
#include <list>
#include <map>
#include <string>
#include <vector>

#include "pixlane/frame_queue.hpp"
#include "support/stopwatch.hpp"

namespace pixlane::engine {

struct Frame {
  enum class Stage : std::uint8_t { waiting, running, finished };

  ImageView input;
  ImageView output;
  Values values{};
  std::vector<std::pair<std::string, ImageView>> with{};
  FrameResult result{};
  Stage stage = Stage::waiting;
  core::Stopwatch age{};
};

class FrameLine {
 public:
  static constexpr std::uint64_t none = std::numeric_limits<std::uint64_t>::max();

  /// Frames that hold memory; those that were dropped do not.
  [[nodiscard]] std::size_t size() const { return frames_.size(); }
  /// The number of the oldest frame whose result has not been taken, or `none`.
  [[nodiscard]] std::uint64_t head() const {
    return std::min(frames_.empty() ? none : frames_.front().result.id, first_dropped());
  }
  [[nodiscard]] bool head_is_ready() const {
    return head() != none && (head() == first_dropped() || frames_.front().stage == Frame::Stage::finished);
  }

  void add(Frame frame) { frames_.push_back(std::move(frame)); }

  /// The oldest frame that has not started, or null.
  Frame* first_waiting() {
    const auto found = std::ranges::find(frames_, Frame::Stage::waiting, &Frame::stage);
    return found == frames_.end() ? nullptr : &*found;
  }

  /// Moves the oldest frame that is not running to `bin`, and says whether there was one.
  bool drop_oldest(std::list<Frame>& bin) {
    const auto found =
        std::ranges::find_if(frames_, [](const Frame& frame) { return frame.stage != Frame::Stage::running; });
    if (found == frames_.end()) return false;
    const std::uint64_t id = found->result.id;
    const auto after = dropped_.upper_bound(id);
    if (after != dropped_.begin() && std::prev(after)->second == id) {
      ++std::prev(after)->second;
    } else {
      dropped_[id] = id + 1;
    }
    bin.splice(bin.end(), frames_, found);
    return true;
  }

  /// Only if the head is ready.
  FrameResult take() {
    if (head() != first_dropped()) {
      FrameResult result = std::move(frames_.front().result);
      frames_.pop_front();
      return result;
    }
    auto run = dropped_.extract(dropped_.begin());
    const std::uint64_t id = run.key()++;
    if (run.key() < run.mapped()) dropped_.insert(std::move(run));
    return {.id = id, .status = FrameResult::Status::dropped};
  }

 private:
  [[nodiscard]] std::uint64_t first_dropped() const { return dropped_.empty() ? none : dropped_.begin()->first; }

  std::list<Frame> frames_;  // Running frames are pointed at, so they must not move.
  // Runs of numbers, each from its first to one past its last, so that a stalled consumer costs no memory.
  std::map<std::uint64_t, std::uint64_t> dropped_;
};

}  // namespace pixlane::engine
