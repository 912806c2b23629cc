# NFS locks only what is open for writing, and this user may not open the file so.
chmod 777 .
su user -c 'cp /files/stripped a; ln a b; ln a c; chmod 555 a'
printf '%s\n' a b c | xargs -P3 -I NAME su user -c '/bin/elfwright strip NAME'
cmp /files/stripped a
holds_only a b c
