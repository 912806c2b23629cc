cp /files/prog a
for name in b c d; do ln a $name; done
printf '%s\n' a b c d | xargs -P4 -n1 elfwright strip
cmp /files/stripped /export/d
test a -ef d
holds_only a b c d
