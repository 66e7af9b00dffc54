#pragma once

#include <string>
#include <string_view>

namespace platoon {

// The name in Unicode's composed form (NFC), so that names which look alike are one. Every reader
// of a queue's name calls this. Text that is not UTF-8 stays as it is.
std::string queue_name(std::string_view spelled);

}  // namespace platoon
