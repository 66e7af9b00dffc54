#include "model/queue_name.h"

#include <absl/strings/ascii.h>
#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

namespace platoon {

std::string queue_name(std::string_view spelled) {
  if (std::ranges::all_of(spelled, absl::ascii_isascii)) return std::string(spelled);
  utf8proc_uint8_t* bytes = nullptr;
  const utf8proc_ssize_t size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(spelled.data()), std::ssize(spelled),
                   &bytes, UTF8PROC_COMPOSE);
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> owner(bytes, std::free);
  return size < 0 ? std::string(spelled) : std::string(bytes, bytes + size);
}

}  // namespace platoon
