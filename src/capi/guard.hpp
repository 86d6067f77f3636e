// Turns exceptions into BridgeStan's way of failing.
#pragma once

namespace stanchion::capi {

// Inside a catch block: gives the exception's message to the caller, if it asks for one, and returns -1.
int report_exception(char** error) noexcept;

}  // namespace stanchion::capi
