#!/usr/bin/env bash
# A manifest with every key, whose files are empty.
set -euo pipefail
empty='"size":0,"blake3":"af1349b9f5f9a1a6a0404dea36dcc9499bcb25c9adc112b7cc9a93cae41f3262"'
cat >manifest <<END
{"format":1,"linker":{"name":"ld","version":"GNU ld"},"name":"app","architecture":"x86_64","probe":false,
"status":0,"output":{$empty},"directory":"/src","arguments":["a.o","-L/l","-la","-o","../out",[47,255]],
"environment":{"LD_RUN_PATH":"/l"},"scripts_use_directory":true,"folders":["/tmp"],
"symlinks":[{"path":"/l","target":"/usr/lib"}],
"files":[{"path":"/src/a.o",$empty},{"path":"/usr/lib/liba.a",$empty},{"path":[47,255],$empty}]}
END
