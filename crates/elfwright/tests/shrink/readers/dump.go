// Prints each function of a file with its line, and each variable with the size of its type.
package main

import (
	"bufio"
	"debug/dwarf"
	"debug/elf"
	"fmt"
	"os"
	"sort"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// The value of an attribute, which the entry may inherit.
func inherited(data *dwarf.Data, entry *dwarf.Entry, attribute dwarf.Attr) any {
	for entry.Val(attribute) == nil {
		origin, ok := entry.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset)
		if !ok {
			origin, ok = entry.Val(dwarf.AttrSpecification).(dwarf.Offset)
		}
		if !ok {
			break
		}
		reader := data.Reader()
		reader.Seek(origin)
		entry = must(reader.Next())
	}
	return entry.Val(attribute)
}

func main() {
	data := must(must(elf.Open(os.Args[1])).DWARF())
	var facts []string
	reader := data.Reader()
	for entry := must(reader.Next()); entry != nil; entry = must(reader.Next()) {
		name := inherited(data, entry, dwarf.AttrName)
		switch entry.Tag {
		case dwarf.TagCompileUnit:
			var row dwarf.LineEntry
			for lines := must(data.LineReader(entry)); lines != nil && lines.Next(&row) == nil; {
				facts = append(facts, fmt.Sprintf("%#x %s:%d", row.Address, row.File.Name, row.Line))
			}
		case dwarf.TagSubprogram, dwarf.TagInlinedSubroutine:
			if ranges := must(data.Ranges(entry)); len(ranges) > 0 {
				facts = append(facts, fmt.Sprint(name, " at ", ranges))
			}
		case dwarf.TagVariable, dwarf.TagFormalParameter:
			offset, ok := inherited(data, entry, dwarf.AttrType).(dwarf.Offset)
			if ok && entry.Val(dwarf.AttrLocation) != nil {
				facts = append(facts, fmt.Sprint(name, " has ", must(data.Type(offset)).Size()))
			}
		}
	}
	sort.Strings(facts)
	out := bufio.NewWriter(os.Stdout)
	defer out.Flush()
	for _, fact := range facts {
		fmt.Fprintln(out, fact)
	}
}
