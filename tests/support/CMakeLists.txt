add_library(restride_test_support STATIC
  buffer.cpp copy_case.cpp numbers.cpp property.cpp random_case.cpp reference.cpp test_data.cpp)
restride_configure_target(restride_test_support)
target_include_directories(restride_test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(restride_test_support
  PUBLIC restride::restride GTest::gtest
  PRIVATE rapidcheck)
