// The whole public API.
#pragma once

#include "pixlane/catalog.hpp"
#include "pixlane/convert.hpp"
#include "pixlane/devices.hpp"
#include "pixlane/engine.hpp"
#include "pixlane/error.hpp"
#include "pixlane/explain.hpp"
#include "pixlane/format.hpp"
#include "pixlane/frame_queue.hpp"
#include "pixlane/image.hpp"
#include "pixlane/io.hpp"
#include "pixlane/pipeline.hpp"
#include "pixlane/pipeline_text.hpp"
#include "pixlane/profile.hpp"
#include "pixlane/stages.hpp"
#include "pixlane/stop.hpp"
#include "pixlane/video.hpp"
