start_again() {
    rm -f ./*
    cp /files/prog a
    ln a b
    sync
}

start_again
elfwright strip a
power_cut
cmp b /files/stripped
test "$(echo ./*)" = './a ./b'

# The bytes go into the old inode, and the power fails before it has its new size. The finished copy is there, and
# the next run says so.
start_again
strace -f -o /tmp/calls -P "$PWD/a" -e inject=ftruncate:signal=KILL elfwright strip a || true
power_cut
cmp a.elfwright-new /files/stripped
fails elfwright strip a
grep 'its complete result is .*a.elfwright-new' /tmp/error
