# NFS has no O_TMPFILE, so an output has a temporary name while it is written.
cp /files/prog prog
for signal in INT TERM HUP; do
    strace -f -o /tmp/calls -e trace=pwrite64 -e inject=pwrite64:signal=$signal:when=2 \
        elfwright split prog || true
    grep "killed by SIG$signal" /tmp/calls
    holds_only prog
done
cmp /files/prog prog
