// Follows ridges from the strong ones, 64 pixels at a time: first within bands of rows, side by side, then across them.
#include <algorithm>
#include <cstring>

#include "backends/cpu/executor/ports.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/kernels/reductions/hysteresis.cpp"
#include <hwy/foreach_target.h>
// Highway must follow the line above, which includes this file once for each target.
#include <hwy/highway.h>

#include "backends/cpu/kernels/vectors/bits-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace pixlane::cpu::HWY_NAMESPACE {
namespace {

using ops::u64;
using ops::u8;

// The whole of each run of `ridges` that holds a seed. A carry runs up it, and doubling shifts run down.
HWY_INLINE u64 whole_runs(u64 seeds, u64 ridges) {
  u64 runs = (((ridges + seeds) ^ ridges) & ridges) | seeds;
  for (int shift = 1; shift < word_bits; shift *= 2) {
    runs |= ridges & runs >> shift;
    ridges &= ridges >> shift;
  }
  return runs;
}

class HysteresisKernel final : public GroupKernel {
 public:
  explicit HysteresisKernel(const KernelSetup& setup)
      : size_(setup.group.size),
        pitch_(core::divide_up(size_.width, word_bits) + 1),
        writer_(setup.group, setup.target) {}

  [[nodiscard]] std::size_t own_memory() const override {
    return (row(size_.height) + 1) * (sizeof(Word) + sizeof(u8) + sizeof(std::size_t));
  }

  [[nodiscard]] std::size_t memory_needed() const override {
    return (1 + writer_.spare_bytes()) * (piece + 2 * word_bits);
  }

  void run(const Parts& parts, const core::Workers& workers) override {
    words_.resize(row(size_.height) + 1);
    queued_.resize(words_.size());
    stack_.resize(words_.size());
    const auto bands_of = [&](const Rect& rect) {
      return core::Grid{rect, rect.width, std::max(core::divide_up(rect.height, 4 * workers.threads()), 32)};
    };
    for (std::size_t image = 0; image < parts.images; ++image) {
      const core::Grid bands = bands_of(core::whole(size_));
      workers.run(bands.blocks(), [&](std::size_t index, int slot) {
        const Rect band = bands.block(index);
        pack(parts.part(image, band, slot));
        follow(row(band.y), row(band.bottom()), row(band.y), row(band.bottom()));
      });
      for (int y = bands.height; y < size_.height; y += bands.height)
        follow(row(y - 1), row(y + 1), row(0), row(size_.height));
      const core::Grid wanted = bands_of(parts.rect);
      workers.run(wanted.blocks(),
                  [&](std::size_t index, int slot) { unpack(parts.part(image, wanted.block(index), slot)); });
    }
  }

 private:
  static constexpr int piece = 8192;

  struct Word {
    u64 ridges = 0;
    u64 kept = 0;
  };

  // Each row has an empty word before it.
  [[nodiscard]] std::size_t row(int y) const { return y * pitch_; }

  // The ridges are always in a buffer, whose pixels are adjacent.
  void pack(const Part& part) {
    for (int y = part.rect.y; y < part.rect.bottom(); ++y) {
      const auto* marks = reinterpret_cast<const u8*>(part.loads[0].at(0, y));
      Word* word = &words_[row(y) + 1];
      for (int x = 0; x < size_.width; x += word_bits)
        *word++ = {bits_above(marks + x, size_.width - x, 0),
                   bits_above(marks + x, size_.width - x, ops::Ridges::weak)};
    }
  }

  // Starts from the words from `first` to `last`, and stays within the rows from `begin` to `end`.
  void follow(std::size_t first, std::size_t last, std::size_t begin, std::size_t end) {
    const auto is_open = [&](std::size_t index) { return words_[index].ridges != words_[index].kept; };
    const auto each_row = [&](std::size_t index, const auto& visit) {
      if (index >= begin + pitch_) visit(index - pitch_);
      visit(index);
      if (index + pitch_ < end) visit(index + pitch_);
    };
    for (std::size_t start = first; start < last; ++start) {
      std::size_t top = begin;
      if (is_open(start)) stack_[top++] = start;
      while (top > begin) {
        const std::size_t index = stack_[--top];
        queued_[index] = 0;
        u64 touched = 0;
        each_row(index, [&](std::size_t at) {
          const u64 kept = words_[at].kept;
          touched |= kept | kept << 1 | kept >> 1 | words_[at - 1].kept >> (word_bits - 1) |
                     words_[at + 1].kept << (word_bits - 1);
        });
        Word& word = words_[index];
        if ((touched & word.ridges) == word.kept) continue;
        const u64 fresh = whole_runs(touched & word.ridges, word.ridges) & ~word.kept;
        word.kept |= fresh;
        each_row(index, [&](std::size_t at) {
          for (std::size_t next = at - (fresh & 1); next <= at + (fresh >> (word_bits - 1)); ++next) {
            // The scan is yet to reach the words after `start`.
            if ((next > start && next < last) || !is_open(next) || queued_[next] != 0) continue;
            queued_[next] = 1;
            stack_[top++] = next;
          }
        });
      }
    }
  }

  void unpack(const Part& part) const {
    const core::Grid pieces{part.rect, piece, 1};
    for (std::size_t index = 0; index < pieces.blocks(); ++index) {
      const Rect rect = pieces.block(index);
      const int left = rect.x / word_bits * word_bits;
      for (int x = left; x < rect.right(); x += word_bits)
        store_bits(words_[row(rect.y) + 1 + x / word_bits].kept, reinterpret_cast<u8*>(part.memory) + (x - left));
      writer_.write(part.stores, rect, part.memory + piece + 2 * word_bits,
                    [&](std::size_t, int) { return part.memory + (rect.x - left); });
    }
    writer_.flush();
  }

  core::Size size_;
  std::size_t pitch_;
  Writer writer_;
  std::vector<Word> words_;
  std::vector<u8> queued_;
  std::vector<std::size_t> stack_;  // A band uses the part that has its own words' indices.
};

std::unique_ptr<GroupKernel> make_hysteresis(const KernelSetup& setup) {
  return std::make_unique<HysteresisKernel>(setup);
}

}  // namespace
}  // namespace pixlane::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pixlane::cpu {

std::unique_ptr<GroupKernel> make_hysteresis_kernel(const KernelSetup& setup) {
  return PIXLANE_FOR_TARGET(setup.target, make_hysteresis)(setup);
}

}  // namespace pixlane::cpu
#endif
