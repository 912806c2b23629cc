# Mounts the guest's own 8 MiB of memory over NFS 4.2, on loopback.
load_modules sunrpc grace nfs_acl lockd auth_rpcgss nfsd netfs fscache nfs dns_resolver nfsv4
ip link set lo up
mkdir -p /export /mnt/nfs /run /var/lib/nfs
touch /var/lib/nfs/etab /var/lib/nfs/rmtab /etc/exports
printf '%s\n' root:x:0:0::/:/bin/sh user:x:1000:1000::/:/bin/sh > /etc/passwd
mount -t tmpfs -o size=8m tmpfs /export
mount -t nfsd nfsd /proc/fs/nfsd
exportfs -o rw,fsid=0,no_root_squash,insecure,no_subtree_check 127.0.0.1:/export
rpc.mountd -N 2 -N 3 2> /tmp/mountd.log
echo -3 +4 > /proc/fs/nfsd/versions
echo 10 > /proc/fs/nfsd/nfsv4gracetime
echo tcp 2049 > /proc/fs/nfsd/portlist
echo 2 > /proc/fs/nfsd/threads
mount -t nfs4 -o vers=4.2,addr=127.0.0.1,clientaddr=127.0.0.1 127.0.0.1:/ /mnt/nfs
export FILE_SYSTEMS=nfs

# holds_only NAME...: the server has these files and no other. A file that was deleted while it was
# open has a name that starts with .nfs for a moment longer.
holds_only() {
    test "$(find /export -type f ! -name '.nfs*' | sed 's|/export/||' | sort | xargs)" = "$*"
}
