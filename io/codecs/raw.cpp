// Raw frames: each one's planes in their order, with no header and no padding.
#include "io/codecs/codec.hpp"

namespace pixlane::codecs {
namespace {

class RawEncoder final : public Encoder {
 public:
  explicit RawEncoder(std::FILE* file) : file_(file) {}

  void add(const ImageView& frame, const Metadata& /*metadata*/) override {
    for (int index = 0; index < frame.format().planes(); ++index) put_rows(file_, frame.plane(index));
  }

 private:
  std::FILE* file_;
};

}  // namespace

Codec raw() {
  return {.name = "raw",
          .extensions = {".raw", ".yuv", ".rgb", ".gray"},
          .obstacle = [](const ImageSpec&) { return std::string(); },
          .encoder = [](std::FILE* file, const WriteOptions&) -> std::unique_ptr<Encoder> {
            return std::make_unique<RawEncoder>(file);
          },
          .arrangement = Arrangement::as_given,
          .pages = Pages::frames};
}

}  // namespace pixlane::codecs
