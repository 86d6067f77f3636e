stanchion_library(base fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
