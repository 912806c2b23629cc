//! Shrinks the DWARF of one file: `shrink INPUT OUTPUT [DWO OR DWP FILE...]`.

use elfwright_elf::Elf;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let paths: Vec<_> = std::env::args_os().skip(1).collect();
    let [input, output, split_files @ ..] = &paths[..] else {
        return Err("usage: shrink INPUT OUTPUT [DWO OR DWP FILE...]".into());
    };
    let split_files: Vec<_> = split_files.iter().map(Elf::open).collect::<Result<_, _>>()?;
    let mut elf = Elf::open(input)?;
    let savings = elfwright_shrink::shrink(&mut elf, &split_files)?;
    elf.save(output)?;
    println!("{} bytes of DWARF are now {}", savings.before, savings.after);
    Ok(())
}
