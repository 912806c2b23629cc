//! Shrinks files that share a supplementary file, into a new folder: `share FOLDER INPUT...`.

use std::path::PathBuf;

use elfwright_elf::Elf;
use elfwright_shrink::{Contribution, Link, LinkStyle, Pool, shrink_with};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let paths: Vec<_> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let [folder, inputs @ ..] = &paths[..] else {
        return Err("usage: share FOLDER INPUT...".into());
    };
    let link = Link { path: "shared.debug".as_ref(), style: LinkStyle::Gnu };

    let mut pool = Pool::new(inputs.len());
    for input in inputs {
        if let Some(file) = Contribution::read(&Elf::open(input)?, &[]) {
            pool.add(file);
        }
    }
    let shared = pool.finish(link.style)?.ok_or("they have nothing in common")?;
    std::fs::create_dir(folder)?;
    shared.elf().clone().save(folder.join(link.path))?;

    for input in inputs {
        let mut elf = Elf::open(input)?;
        if let Err(obstacle) = shrink_with(&mut elf, &[], &shared, link) {
            eprintln!("{}: {obstacle}", input.display());
        }
        elf.save(folder.join(input.file_name().ok_or("an input has no name")?))?;
    }
    Ok(())
}
