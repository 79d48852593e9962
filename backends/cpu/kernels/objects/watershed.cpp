// Takes a watershed's steps on all threads. Each stretch of pixels lists its own passes.
#include <algorithm>
#include <array>
#include <atomic>
#include <vector>

#include "api/objects/flood.hpp"
#include "backends/cpu/executor/whole_kernel.hpp"
#include "support/large_buffer.hpp"

namespace pixlane::cpu {
namespace {

using objects::Flood;

constexpr int stretch_pixels = 1 << 15;
// Of a front that crosses a plateau.
constexpr int front_pixels_a_task = 2048;

// Appends to a list that threads share, some pixels at a time.
class Appender {
 public:
  Appender(int* list, std::atomic<int>& length) : list_(list), length_(&length) {}
  ~Appender() { flush(); }
  Appender(const Appender&) = delete;
  Appender& operator=(const Appender&) = delete;

  void add(int pixel) {
    held_[count_++] = pixel;
    if (count_ == std::ssize(held_)) flush();
  }

 private:
  void flush() {
    if (count_ > 0) std::copy_n(held_.begin(), count_, list_ + length_->fetch_add(count_));
    count_ = 0;
  }

  int* list_;
  std::atomic<int>* length_;
  std::array<int, 256> held_;
  int count_ = 0;
};

class WatershedKernel final : public WholeKernel {
 public:
  explicit WatershedKernel(const KernelSetup& setup)
      : WholeKernel(setup), diagonal_(setup.group.nodes[0].as<ops::Watershed>()->diagonal) {}

  [[nodiscard]] std::size_t own_memory() const override { return Flood::bytes_for(size_); }

 private:
  void run_image(const Turn& turn) override {
    const Flood flood(memory_.reserve(own_memory()), size_, diagonal_);
    for (int offset = 0; offset < flood.margin(); ++offset) flood.close_margins(offset);
    turn.each_block(turn.bands(core::whole(size_), 4),
                    [&](const Part& part) { with_sample_type(type_of(0), [&]<class T>() { plant<T>(flood, part); }); });
    cross_plateaus(flood, turn.workers);
    std::atomic<bool> has_open_basins = false;
    each_stretch(flood, turn.workers, [&](const Flood own, int first, int end) {
      bool found = false;
      for (int pixel = first; pixel < end; ++pixel) found |= own.descend(pixel);
      if (found) has_open_basins = true;
    });
    if (has_open_basins) join_basins(flood, turn.workers);
    turn.each_block(turn.bands(turn.parts.rect, 8), [&](const Part& part) {
      each_piece(part.rect, [&, own = flood](const Rect& row) {
        int* labels = results<int>(part);
        for (int x = 0, first = own.index(row.x, row.y); x < row.width; ++x) labels[x] = own.label(first + x);
        write(part, row, labels);
      });
      flush();
    });
  }

  // The body's copy of the flood stays in registers.
  template <class Body>
  static void each_stretch(const Flood& flood, const core::Workers& workers, const Body& body) {
    workers.run(core::divide_up<std::size_t>(flood.pixels(), stretch_pixels), [&](std::size_t index, int /*slot*/) {
      const int first = static_cast<int>(index) * stretch_pixels;
      body(flood, first, first + std::min(stretch_pixels, flood.pixels() - first));
    });
  }

  template <class T>
  void plant(const Flood flood, const Part& part) const {
    each_piece(part.rect, [&](const Rect& row) {
      const T* heights = read<T>(0, part, row);
      const int* markers = read<int>(1, part, row);
      const ops::u8* mask = inputs() > 2 ? read<ops::u8>(2, part, row) : nullptr;
      for (int x = 0, first = flood.index(row.x, row.y), count = row.width; x < count; ++x)
        mask == nullptr || mask[x] != 0 ? flood.plant(first + x, heights[x], markers[x]) : flood.leave_out(first + x);
      if (row.right() == size_.width) flood.leave_out(flood.index(size_.width, row.y));
    });
  }

  static void cross_plateaus(const Flood& flood, const core::Workers& workers) {
    int* const queue = flood.list(1);
    std::atomic<int> length = 0;
    each_stretch(flood, workers, [&](const Flood own, int first, int end) {
      Appender shores(queue, length);
      for (int pixel = first; pixel < end; ++pixel) {
        if (own.find_shore(pixel)) shores.add(pixel);
      }
    });
    for (int begin = 0, end = length; begin < end; begin = end, end = length) {
      workers.run(core::divide_up<std::size_t>(end - begin, front_pixels_a_task), [&](std::size_t task, int /*slot*/) {
        const Flood own = flood;
        Appender reached(queue, length);
        const int first = begin + static_cast<int>(task) * front_pixels_a_task;
        for (const int pixel : std::span(queue + first, std::min(front_pixels_a_task, end - first)))
          own.step_from(pixel, own.key(pixel), [&](int next) { reached.add(next); });
      });
    }
  }

  // A stretch's passes lie in the list where its pixels would.
  void join_basins(const Flood& flood, const core::Workers& workers) {
    int* const list = flood.list(0);
    list_ends_.resize(core::divide_up<std::size_t>(flood.pixels(), stretch_pixels));
    const auto each_list = [&](const auto& body) {
      each_stretch(flood, workers, [&](const Flood own, int first, int /*end*/) {
        for (int i = first, end = list_ends_[first / stretch_pixels]; i < end; ++i) body(own, i);
      });
    };
    for (bool is_first = true;; is_first = false) {
      std::atomic<bool> has_passes = false;
      each_stretch(flood, workers, [&](const Flood own, int first, int end) {
        int& list_end = list_ends_[first / stretch_pixels];
        if (!is_first) end = list_end;
        int kept = first;
        for (int i = first; i < end; ++i) {
          if (const int pixel = is_first ? i : list[i]; own.offer(pixel)) list[kept++] = pixel;
        }
        list_end = kept;
        if (kept > first) has_passes = true;
      });
      if (!has_passes) return;
      each_list([&](const Flood& own, int i) { own.choices()[i] = own.choose(list[i]); });
      each_list([&](const Flood& own, int i) { own.join(list[i], own.choices()[i]); });
    }
  }

  bool diagonal_;
  core::LargeBuffer memory_;
  std::vector<int> list_ends_;
};

}  // namespace

std::unique_ptr<GroupKernel> make_watershed_kernel(const KernelSetup& setup) {
  return std::make_unique<WatershedKernel>(setup);
}

}  // namespace pixlane::cpu
