#pragma once

#include <string>
#include <utility>

#include <tl/expected.hpp>

namespace platoon {

// A failure that a person can act on. The message names the place and the cause.
struct Error {
  std::string message;
};

template <class T>
using Result = tl::expected<T, Error>;

inline tl::unexpected<Error> fail(std::string message) {
  return tl::unexpected<Error>(Error{std::move(message)});
}

inline tl::unexpected<Error> fail(Error error) { return tl::unexpected<Error>(std::move(error)); }

}  // namespace platoon
