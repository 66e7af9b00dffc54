#include "replay/page/report_page.h"

#include <absl/strings/str_replace.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "model/text.h"
#include "replay/page/page_text.h"
#include "replay/page/report.h"

namespace platoon {

std::string report_page(const ReplayJson& data) {
  // In JSON a "<" can only be in a string. Escaped, no name can end the script or open a comment.
  const std::string text = absl::StrReplaceAll(compact_text(data), {{"<", "\\u003c"}});
  return absl::StrReplaceAll(
      kPageHtml, {{"/*STYLE*/", kPageStyle}, {"/*SCRIPT*/", kPageScript}, {"/*DATA*/", text}});
}

Result<void> save_report(const std::string& path, std::string_view page) {
  // A link, a pipe or a device is written through: a rename would replace it.
  std::error_code ignored;
  const std::filesystem::file_status status = std::filesystem::symlink_status(path, ignored);
  const bool is_direct = exists(status) && !is_regular_file(status);
  const std::string draft = is_direct ? path : path + '.' + std::to_string(getpid()) + ".tmp";
  std::ofstream file(draft, std::ios::binary);
  file << page;
  file.close();
  if (file && (is_direct || std::rename(draft.c_str(), path.c_str()) == 0)) return {};
  const std::string cause = std::strerror(errno);
  if (!is_direct) std::filesystem::remove(draft, ignored);
  return fail("cannot write " + printable(path) + ": " + cause);
}

}  // namespace platoon
