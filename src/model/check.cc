#include "model/check.h"

#include <cstdio>
#include <cstdlib>

namespace platoon {

void check_failed(const char* condition, const char* file, int line) {
  std::fprintf(stderr, "%s:%d: broken invariant: %s\n", file, line, condition);
  std::abort();
}

}  // namespace platoon
