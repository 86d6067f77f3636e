find_package(CLI11 REQUIRED)
stanchion_library(cli stanchion_capi stanchion_cmdstan stanchion_ranks stanchion_run stanchion_sparse stanchion_device)
target_link_libraries(stanchion_cli PRIVATE CLI11::CLI11)
# CLI11 is slow to optimise, and runs once.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
