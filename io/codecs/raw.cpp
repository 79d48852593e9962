// Raw frames: each one's planes in their order, with no header and no padding.
#include "io/codecs/codec.hpp"

namespace pixlane::codecs {
namespace {

class RawEncoder final : public Encoder {
 public:
  RawEncoder(std::FILE* file, const WriteOptions& /*options*/) : file_(file) {}

  void begin(const PageInfo& /*page*/) override {}

  void add_rows(const ImageView& frame) override {
    for (int index = 0; index < frame.format().planes(); ++index) put_rows(file_, frame.plane(index));
  }

 private:
  std::FILE* file_;
};

}  // namespace

Codec raw() {
  return {.name = "raw",
          .extensions = {".raw", ".yuv", ".rgb", ".gray"},
          .obstacle = [](const ImageSpec&, const WriteOptions&) { return std::string(); },
          .encoder = make_row_encoder<RawEncoder>,
          .arrangement = Arrangement::as_given,
          .pages = Pages::frames};
}

}  // namespace pixlane::codecs
