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

# The bytes go into the old inode, and the power fails half way. The finished copy is there, and
# the next run says so.
start_again
strace -f -o /tmp/calls -P "$PWD/a" -e inject=pwrite64:signal=KILL:when=2 elfwright strip a || true
power_cut
cmp a.elfwright-new /files/stripped
fails elfwright strip a
grep 'its complete result is .*a.elfwright-new' /tmp/error
