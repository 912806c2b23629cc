"""Prints the top of a core dump's stack, and the type of each variable that is named."""

import sys

import drgn

program: drgn.Program = drgn.Program()
program.set_core_dump(sys.argv[1])
try:
    program.load_default_debug_info()
except drgn.MissingDebugInfoError:
    pass  # That of the system's libraries.

for frame in program.stack_trace(next(program.threads()).tid):
    print(frame.name, frame.source(), frame.locals())
    if frame.name == "main":
        break
for name in sys.argv[2:]:
    print(name, program[name].type_, drgn.sizeof(program[name]))
