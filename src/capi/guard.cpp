#include "capi/guard.hpp"

#include <cstring>
#include <exception>
#include <new>

namespace stanchion::capi {

int report_exception(char** error) noexcept {
  if (!error) return -1;
  try {
    throw;
  } catch (const std::bad_alloc&) {
    *error = strdup("error: out of memory");
  } catch (const std::exception& exception) {
    *error = strdup(exception.what());
  } catch (...) {
    *error = strdup("error: an unknown exception");
  }
  return -1;
}

}  // namespace stanchion::capi
