// What JPEG's reader and writer share: libjpeg's state, with its errors as exceptions.
#pragma once

#include <cstdio>
// jpeglib.h needs FILE, and jerror.h needs jpeglib.h.
#include <jpeglib.h>

#include <jerror.h>

#include <algorithm>
#include <array>
#include <csetjmp>

#include "io/codecs/codec.hpp"

namespace pixlane::codecs {

/// libjpeg reports errors by `longjmp`. Each step runs inside `guarded`, and holds nothing that needs a destructor.
template <class State>
class JpegSession {
 public:
  /// `ran_out` says whether the source has ended, which is then the cause of any failure.
  explicit JpegSession(const Source* source = nullptr, const bool* ran_out = nullptr)
      : source_(source), ran_out_(ran_out) {
    state.err = jpeg_std_error(&errors_);
    state.client_data = this;
    errors_.error_exit = fail;
    errors_.emit_message = notice;
  }
  ~JpegSession() { jpeg_destroy(common()); }
  JpegSession(const JpegSession&) = delete;
  JpegSession& operator=(const JpegSession&) = delete;

  template <class Step>
  void guarded(const Step& step) {
    if (setjmp(jump_) != 0) report();
    step();
  }

  State state{};
  std::array<char, JMSG_LENGTH_MAX> warning{};  ///< The first.

 private:
  j_common_ptr common() { return reinterpret_cast<j_common_ptr>(&state); }

  [[noreturn]] void report() {
    throw_if_stopped();
    if (source_ != nullptr && *ran_out_) source_->fail_short();
    if (errors_.msg_code == JERR_FILE_WRITE) fail_system();
    if (errors_.msg_code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
    std::array<char, JMSG_LENGTH_MAX> message{};
    errors_.format_message(common(), message.data());
    if (errors_.msg_code == JERR_BAD_PRECISION || errors_.msg_code == JERR_SOF_UNSUPPORTED)
      fail_unsupported(fmt::format("a 12-bit, lossless or hierarchical JPEG ({})", message.data()));
    constexpr std::array lacking{JERR_EMPTY_IMAGE,        JERR_IMAGE_TOO_BIG,        JERR_COMPONENT_COUNT,
                                 JERR_CONVERSION_NOTIMPL, JERR_FRACT_SAMPLE_NOTIMPL, JERR_BAD_MCU_SIZE,
                                 JERR_NOT_COMPILED};
    // These begin a hierarchical file and one of JPEG-LS.
    const int marker = errors_.msg_code == JERR_UNKNOWN_MARKER ? errors_.msg_parm.i[0] : 0;
    if (std::ranges::count(lacking, errors_.msg_code) > 0 || marker == 0xDE || marker == 0xF7)
      fail_unsupported(fmt::format("a kind of JPEG that libjpeg does not decode ({})", message.data()));
    fail_damaged("JPEG", message.data());
  }

  [[noreturn]] static void fail(j_common_ptr from) {
    std::longjmp(static_cast<JpegSession*>(from->client_data)->jump_, 1);
  }

  // After these warnings the library would fill the lost part of the picture with gray, and carry on.
  static void notice(j_common_ptr from, int level) {
    constexpr std::array losses{JWRN_HIT_MARKER, JWRN_MUST_RESYNC, JWRN_HUFF_BAD_CODE, JWRN_ARITH_BAD_CODE,
                                JWRN_BOGUS_PROGRESSION};
    if (std::ranges::count(losses, from->err->msg_code) > 0) fail(from);
    auto& kept = static_cast<JpegSession*>(from->client_data)->warning;
    if (level < 0 && kept[0] == '\0') from->err->format_message(from, kept.data());
  }

  const Source* source_;
  const bool* ran_out_;
  jpeg_error_mgr errors_{};
  std::jmp_buf jump_{};
};

std::unique_ptr<Encoder> jpeg_encoder(std::FILE* file, const WriteOptions& options);
std::uint64_t jpeg_row_memory(const ImageSpec& spec, const WriteOptions& options);

}  // namespace pixlane::codecs
