#include "codegen/llvm/ptx.hpp"

#include <gtest/gtest.h>

#include "ir/text.hpp"

namespace stanchion::codegen {
namespace {

TEST(Ptx, UsesRegistersSharedMemoryAndTheReadOnlyCache) {
  ir::Module module;
  ir::parse(R"(
      function square { %a = parameter real()  %b = mul(%a, %a)  return %b }
      function column_sums {
        %x = argument real(1000, 4)  %out = argument real(4, 8) number=2 offset=16
        %thread = thread_id()  %group = group_id()  %shared = alloc real(128, 4) number=1  %own = alloc real(4)
        %a = for(4) { store(%own, %a, 0.0) }
        %start = mul(%group, 128)  %row = add(%start, %thread)  %inside = lt(%row, 1000)
        if(%inside) { %b = for(4) { %v = load(%x, %row, %b)  %w = call real(%v) name=square  accumulate(%own, %b, %w) } }
        %c = for(4) { %s = load(%own, %c)  store(%shared, %thread, %c, %s) }
        barrier()
        %sums = lt(%thread, 4)
        if(%sums) { %t = for(128) { %p = load(%shared, %t, %thread)  accumulate(%out, %thread, %group, %p) } }
      })",
            module);
  const ir::Function* kernels[] = {&module.function("column_sums")};
  const std::string ptx = emit_ptx(module, kernels, 90, 128);
  for (const char* wanted : {".version 6.0", ".target sm_70", ".entry column_sums", "column_sums_param_2",
                             ".maxntid 128", "ld.global.nc.b64", "st.shared.b64", "bar.sync", "st.global.b64"}) {
    EXPECT_NE(ptx.find(wanted), std::string::npos) << wanted << " is not in\n" << ptx;
  }
  for (const char* unwanted : {".local", "call", "atom"}) EXPECT_EQ(ptx.find(unwanted), std::string::npos) << ptx;
}

}  // namespace
}  // namespace stanchion::codegen
