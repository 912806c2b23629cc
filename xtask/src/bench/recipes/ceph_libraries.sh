# Joins three of Ceph's libraries in $1 with their debug files, as a build leaves them, into $0.
mkdir "$0"; cd "$0"
for library in "$1"/usr/lib/*/lib{rados,radosstriper,cephfs}.so.*.*.*; do
  id=$(readelf -n "$library" | sed -n 's|.*Build ID: \(..\)|\1/|p')
  objcopy --decompress-debug-sections "$1/usr/lib/debug/.build-id/$id.debug" plain
  objcopy --remove-section .gnu_debuglink "$library" stripped
  eu-unstrip stripped plain -o "${library##*/}"
  rm plain stripped
done
chmod 755 ./*
