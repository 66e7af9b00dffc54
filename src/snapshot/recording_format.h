#pragma once

// The lines of a recording, which docs/record.md describes.

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "codec/byte_source.h"
#include "codec/document.h"
#include "scheduler/event.h"

namespace platoon {
namespace recording {

inline constexpr int kVersion = 1;

// The first key of every line that is not a Kubernetes object, and its values.
inline constexpr std::string_view kMark = "platoon";
inline constexpr std::string_view kStart = "recording";
inline constexpr std::string_view kEvents = "events";
inline constexpr std::string_view kChanged = "changed";
inline constexpr std::string_view kDeleted = "deleted";
inline constexpr std::string_view kEnd = "end";

}  // namespace recording

// Consumes nothing.
bool starts_as_recording(ByteSource& source);

// Hands over each whole line. The text, and its gzip stream, may end anywhere.
[[nodiscard]] Result<void> stream_recording(
    ByteSource& source, const std::string& name,
    const std::function<Result<void>(const DocValue&)>& sink);

[[nodiscard]] Result<void> check_recording_version(const DocValue& header, std::string_view name);

// Nothing for a kind that the engine does not read.
[[nodiscard]] Result<std::optional<Event>> read_recorded_event(const DocValue& line,
                                                               std::string_view name);

}  // namespace platoon
