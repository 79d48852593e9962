// The exceptions that pixlane throws.
#pragma once

#include <stdexcept>

#include "pixlane/export.hpp"

namespace PIXLANE_PUBLIC pixlane {

/// The base of every exception that the library throws.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A pipeline that does not parse, has a bad parameter, or does not suit its input. The message points at the place.
class PipelineError : public Error {
 public:
  using Error::Error;
};

/// An image or view that is malformed, or is not the one that a plan expects.
class ImageError : public Error {
 public:
  using Error::Error;
};

/// A backend that is unavailable or that failed.
class BackendError : public Error {
 public:
  using Error::Error;
};

/// A CUDA variant, asked for by name, that cannot serve the pipeline or the image. The message says why.
class VariantError : public BackendError {
 public:
  using BackendError::BackendError;
};

/// A file that cannot be read or written.
class FileError : public Error {
 public:
  using Error::Error;
};

}  // namespace PIXLANE_PUBLIC pixlane
