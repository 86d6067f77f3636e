#include "stan/format.hpp"

#include <gtest/gtest.h>

#include "base/error.hpp"

namespace stanchion::stan {
namespace {

void expect_layout(const std::string& text, const std::string& expected, int width = 80) {
  EXPECT_EQ(format_program({"m.stan", text}, {.width = width}), expected);
  EXPECT_EQ(format_program({"m.stan", expected}, {.width = width}), expected);
}

TEST(Format, SpacesAndIndents) {
  expect_layout(
      "functions{array [ , ]real f(data real x);}data{int<lower = -1,upper=N> n;tuple(real,vector [2])t;}\n\n\n"
      "model{\n\nfor(i in 1 : n)if(!i)x[i,]+=-t.2[ : ]'*(1e3);else if(i<-1){y~d(1)T[0,];}else{z=i?{1}:f(y|2);}\n\n}",
      R"(functions {
  array[,] real f(data real x);
}
data {
  int<lower=-1, upper=N> n;
  tuple(real, vector[2]) t;
}

model {
  for (i in 1:n)
    if (!i)
      x[i, ] += -t.2[:]' * (1e3);
    else if (i < -1) {
      y ~ d(1) T[0, ];
    } else {
      z = i ? {1} : f(y | 2);
    }
}
)");
}

TEST(Format, KeepsCommentsWhereTheyAre) {
  expect_layout(
      "// top\nmodel { // beside\n     /* two\n      * lines */\nx=f(a, // first\nb/*in*/);\n\n\n// last\n}// end",
      R"(// top
model {  // beside
  /* two
   * lines */
  x = f(a,  // first
        b /*in*/);

  // last
}  // end
)");
}

TEST(Format, BreaksAtTheLoosestOperator) {
  expect_layout("model { target += first * second + third * fourth + f(fifth, sixth, seventh, eighth, ninth, tenth); }",
                R"(model {
  target += first * second
      + third * fourth
      + f(fifth, sixth, seventh, eighth,
          ninth, tenth);
}
)",
                40);
}

TEST(Format, KeepsLineEndingsAndRemovedSpellings) {
  expect_layout("model{# é\r\nreal x[2];x<-y;}", "model {  # é\r\n  real x[2];\r\n  x <- y;\r\n}\r\n");
  expect_layout("", "");
}

TEST(Format, RefusesWhatItCannotParse) { EXPECT_THROW(format_program({"m.stan", "model { x = ; }"}), Error); }

}  // namespace
}  // namespace stanchion::stan
