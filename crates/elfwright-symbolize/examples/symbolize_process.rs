//! Names addresses in a running process, as a profiler would.
//!
//! ```text
//! cargo run -p elfwright-symbolize --example symbolize_process -- PID ADDRESS...
//! ```
//!
//! With no arguments, it names two functions in its own process.

use std::error::Error;

use elfwright_locate::Locator;
use elfwright_symbolize::{Demangler, Process, ProcessAnswer, RuntimeAddress};

fn main() -> Result<(), Box<dyn Error>> {
    let (pid, addresses) = parse_arguments()?;
    // Debug files are searched for inside the process's own root, so this works for a container too.
    let process = Process::open(pid, &Locator::default())?;
    let demangler = Demangler::default();
    // One call for all the addresses is much faster than one for each.
    for (address, found) in addresses.iter().zip(process.symbolize_all(&addresses)) {
        println!("{address:#x}");
        print_answer(&found, &demangler);
    }
    Ok(())
}

fn print_answer(found: &ProcessAnswer, demangler: &Demangler) {
    if let Some((module, address)) = found.place {
        println!("  in {} at {address:#x}", module.path().display());
    }
    for frame in &found.answer.frames {
        let function = frame.readable_function(Some(demangler)).unwrap_or("??".into());
        println!("  {function} at {}:{}", frame.file.as_deref().unwrap_or("??"), frame.line);
    }
    if let Some(reason) = &found.answer.reason {
        println!("  why: {reason}");
    }
}

fn parse_arguments() -> Result<(u32, Vec<RuntimeAddress>), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let Some(pid) = arguments.next() else {
        let own = [main as *const (), print_answer as *const ()];
        return Ok((std::process::id(), own.map(|code| RuntimeAddress(code.addr() as u64)).into()));
    };
    let parse = |word: String| u64::from_str_radix(word.trim_start_matches("0x"), 16);
    let addresses = arguments.map(|word| parse(word).map(RuntimeAddress));
    Ok((pid.parse()?, addresses.collect::<Result<_, _>>()?))
}
