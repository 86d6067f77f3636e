stanchion_library(ir stanchion_base)
