# Builds GoogleTest and GoogleMock with their own tests, from the sources in $1, as $0/tests.
# It asks for DWARF 4, because dwz refuses clang's DWARF 5.
mkdir "$0"; cd "$0"; ln -s "$1"/usr/src/googletest/google{test,mock} .
sources() {
  echo googletest/src/gtest-all.cc googlemock/src/gmock-all.cc googlemock/src/gmock_main.cc
  sed -n 's|^#include "\(.*\.cc\)"|googletest/\1|p' googletest/test/gtest_all_test.cc
  sed -n 's|^#include "\(.*\.cc\)"|googlemock/\1|p' googlemock/test/gmock_all_test.cc
}
sources | xargs -n1 -P"$(nproc)" clang++-22 -c -gdwarf-4 -w -Igoogle{test,mock}{,/include}
clang++-22 -Wl,--build-id,--allow-multiple-definition ./*.o -o tests
rm ./*.o
